format: 1
description: 8 H100 GPUs on NVSwitch, with a 400 Gb/s NIC each
gpu:  # data sheet; dense 16-bit matrix arithmetic
  peak_flops: 989 TFLOP/s
  memory: 80 GiB
  memory_bandwidth: 3.35 TB/s
  multiprocessors: 132  # a matrix product's tiles run in waves of this many
  # The compute model of generated steps. Fitted to LLM Foundry's runs.
  gemm_efficiency: 0.6  # share of the peak in a large matrix product; fitted
  attention_efficiency: 0.45  # the same in flash attention; assumed
  memory_efficiency: 0.66  # share of the memory bandwidth; fitted
  kernel_latency: 14 us  # added to each kernel; fitted
  launch_interval: 25 us  # the host's time to issue a kernel; assumed
  overlap_slowdown: 0.3  # of compute while a collective runs; assumed
costs:
  launch: 4.61 us  # of a kernel; fitted
  copy_rate: 851 GB/s  # of a copy within a GPU; fitted
nodes:
  gpus: 8
  nics: 8
  switches:
    - {name: nvswitch, reduces: true}
  links:
    # 18 NVLink 4 links of 25 GB/s, each way (data sheet). The efficiency is fitted.
    - {between: [gpu*, nvswitch], bandwidth: 450 GB/s, efficiency: 0.872, latency: 250 ns}
fabric:
  shape: fat-tree
  rails: true  # whether a leaf joins the same NIC of many nodes
  bandwidth: 400 Gb/s  # of a NIC (data sheet)
  efficiency: 0.994  # what headers and flow control leave; fitted
  latency: 1 us  # of a cable and half of each device at its ends; assumed
# NCCL's costs. Fitted to NVIDIA's aiconfigurator tables (node) and nccl-tests-cluster's (network).
# startup is paid once and a hop for each message; efficiencies are shares of a link's bandwidth.
library:
  tuning: hopper  # the generation whose constants choose algorithm and protocol
  ramp: 3.44 us  # filling the pipeline at 1 MiB; grows with the square root of the size
  relay_latency: 2.69 us  # of the hosts' proxies, for each step of a ring across nodes
  relay_efficiency: 0.725  # of a node's links, in a ring that also crosses the network
  tree_efficiency: 0.764  # of all links, in a tree
  ll:  # flags in every word: quick to start, half the bandwidth
    node_hop: 0.32 us
    network_hop: 3 us  # NCCL's own figure, since no fitted table has small all-reduces
    node_efficiency: 1
    network_efficiency: 0.502
  ll128:  # flags in every 128 bytes
    startup: 3.63 us
    node_hop: 0.32 us
    network_hop: 3 us  # no less than for ll
    node_efficiency: 0.996
    network_efficiency: 1.000
  simple:  # plain data behind a memory fence
    startup: 7.61 us
    node_hop: 0.88 us
    network_hop: 5.51 us
  nvls:  # reduction in the NVSwitch
    startup: 14.21 us
    network_hop: 31.44 us
    node_efficiency: 0.800
    network_efficiency: 1
  p2p:  # the sends of an all-to-all; below 32 MiB the hop shrinks towards that of ll
    startup: 2.55 us
    network_hop: 149.37 us
    node_efficiency: 0.879
    network_efficiency: 0.921
