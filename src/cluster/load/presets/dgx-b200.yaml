format: 1
description: 8 B200 GPUs on NVSwitch, with a 400 Gb/s NIC each
gpu:  # data sheet; dense matrix arithmetic, 16-bit unless named
  peak_flops: 2250 TFLOP/s
  peak_flops_fp4: 9000 TFLOP/s
  peak_flops_fp8: 4500 TFLOP/s
  peak_flops_tf32: 1125 TFLOP/s
  peak_flops_fp32: 75 TFLOP/s
  peak_flops_fp64: 37 TFLOP/s
  memory: 180 GiB
  memory_bandwidth: 8 TB/s
  host_bandwidth: 50 GB/s
  compute_capability: 100
  multiprocessors: 148
  # The compute model of generated steps: dgx-h100's, which explains it. No run of this GPU was fitted.
  gemm_efficiency: 0.6
  attention_efficiency: 0.45
  memory_efficiency: 0.66
  kernel_latency: 14 us
  launch_interval: 25 us
  overlap_slowdown: 0.3
costs:
  launch: 7.49 us  # of a kernel; fitted
  copy_rate: 1034 GB/s  # of a copy within a GPU; fitted
nodes:
  gpus: 8
  nics: 8
  switches:
    - {name: nvswitch, reduces: true}
  links:
    # 18 NVLink 5 links of 50 GB/s, each way (data sheet). The efficiency is fitted.
    - {between: [gpu*, nvswitch], bandwidth: 900 GB/s, efficiency: 0.899, latency: 250 ns}
fabric:
  shape: fat-tree
  rails: true  # whether a leaf joins the same NIC of many nodes
  bandwidth: 400 Gb/s  # of a NIC (data sheet)
  efficiency: 0.944  # what headers and flow control leave; fitted
  latency: 1 us  # of a cable and half of each device at its ends; assumed
# NCCL's costs. Fitted to NVIDIA's aiconfigurator tables (node) and gpu-tpu-pedia's (network).
# Network figures that those tables do not determine are dgx-h100's.
# startup is paid once and a hop for each message; efficiencies are shares of a link's bandwidth.
library:
  tuning: blackwell  # the generation whose constants choose algorithm and protocol
  ramp: 2.83 us  # filling the pipeline at 1 MiB; grows with the square root of the size
  relay_latency: 2.69 us  # of the hosts' proxies, for each step of a ring across nodes
  relay_efficiency: 0.73  # of a node's links, in a ring that also crosses the network
  tree_efficiency: 0.9  # of all links, in a tree
  ll:  # flags in every word: quick to start, half the bandwidth
    node_hop: 0.79 us
    network_hop: 3 us
    node_efficiency: 1
    network_efficiency: 0.502
  ll128:  # flags in every 128 bytes
    startup: 3.10 us
    node_hop: 0.89 us
    network_hop: 3 us
    node_efficiency: 0.952
    network_efficiency: 1.0
  simple:  # plain data behind a memory fence
    startup: 0.98 us
    node_hop: 3.19 us
    network_hop: 5.64 us
  nvls:  # reduction in the NVSwitch; below 32 MiB the hop shrinks towards that of ll
    startup: 28.71 us
    network_hop: 46.62 us
    node_efficiency: 0.625
    network_efficiency: 0.998
  p2p:  # the sends of an all-to-all; below 32 MiB the hop shrinks towards that of ll
    startup: 2.83 us
    network_hop: 140.07 us
    node_efficiency: 0.681
    network_efficiency: 0.921
