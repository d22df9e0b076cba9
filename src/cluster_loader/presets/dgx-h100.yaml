format: 1
description: 8 H100 GPUs on NVSwitch, with a 400 Gb/s NIC each
gpu:
  peak_flops: 989 TFLOP/s
  memory: 80 GiB
  memory_bandwidth: 3.35 TB/s
  multiprocessors: 132
  gemm_efficiency: 0.72
  attention_efficiency: 0.4
  memory_efficiency: 0.7
  kernel_latency: 3 us
  launch_interval: 15 us
  overlap_slowdown: 0.15
costs:
  launch: 4 us  # of a kernel; fitted
  copy_rate: 1200 GB/s  # of a copy within a GPU; fitted
nodes:
  gpus: 8
  nics: 8
  switches:
    - {name: nvswitch, reduces: true}
  links:
    # 18 NVLink 4 links of 25 GB/s, each way (data sheet). The efficiency is fitted.
    - {between: [gpu*, nvswitch], bandwidth: 450 GB/s, efficiency: 0.82, latency: 250 ns}
fabric:
  shape: fat-tree
  rails: true  # whether a leaf joins the same NIC of many nodes
  bandwidth: 400 Gb/s  # of a NIC (data sheet)
  efficiency: 0.97  # what headers and flow control leave; fitted
  latency: 1 us  # of a cable and half of each device at its ends; assumed
# NCCL's costs. Fitted to NVIDIA's aiconfigurator tables (node) and nccl-tests-cluster's (network).
# startup is paid once and a hop for each message; efficiencies are shares of a link's bandwidth.
library:
  tuning: hopper  # the generation whose constants choose algorithm and protocol
  ramp: 3 us  # filling the pipeline at 1 MiB; grows with the square root of the size
  relay_efficiency: 0.8  # of a node's links, in a ring that also crosses the network
  tree_efficiency: 0.95  # of all links, in a tree
  ll:  # flags in every word: quick to start, half the bandwidth
    startup: 0.5 us
    node_hop: 0.2 us
    network_hop: 3 us
    node_efficiency: 1
    network_efficiency: 0.5
  ll128:  # flags in every 128 bytes
    startup: 3 us
    node_hop: 1 us
    network_hop: 5 us
    node_efficiency: 0.95
    network_efficiency: 0.95
  simple:  # plain data behind a memory fence
    startup: 5 us
    node_hop: 2 us
    network_hop: 10 us
    node_efficiency: 1
    network_efficiency: 1
  nvls:  # reduction in the NVSwitch
    startup: 12 us
    network_hop: 10 us
    node_efficiency: 0.84
    network_efficiency: 1
  p2p:  # the sends of an all-to-all
    startup: 1.5 us
    node_hop: 0.5 us
    network_hop: 5 us
    node_efficiency: 0.95
    network_efficiency: 0.92
