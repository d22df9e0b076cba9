format: 1
description: 8 MI300X GPUs, fully connected, with a 400 Gb/s NIC each
gpu:  # data sheet; dense matrix arithmetic, 16-bit unless named
  peak_flops: 1307 TFLOP/s
  peak_flops_fp8: 2615 TFLOP/s
  peak_flops_tf32: 654 TFLOP/s
  peak_flops_fp32: 163.4 TFLOP/s
  peak_flops_fp64: 163.4 TFLOP/s
  memory: 192 GiB
  memory_bandwidth: 5.3 TB/s
  host_bandwidth: 50 GB/s
  multiprocessors: 304
  # The compute model of generated steps: dgx-h100's, which explains it. No run of this GPU was fitted.
  gemm_efficiency: 0.6
  attention_efficiency: 0.45
  memory_efficiency: 0.66
  kernel_latency: 14 us
  launch_interval: 25 us
  overlap_slowdown: 0.3
costs:
  launch: 24.60 us  # of a kernel; fitted
  copy_rate: 1500 GB/s  # of a copy within a GPU; fitted
nodes:
  gpus: 8
  nics: 8
  links:
    # One Infinity Fabric link for each pair, each way (data sheet). The efficiency is fitted.
    - {full: gpu*, bandwidth: 64 GB/s, efficiency: 0.724, latency: 500 ns}
fabric:
  shape: fat-tree
  rails: true  # whether a leaf joins the same NIC of many nodes
  bandwidth: 400 Gb/s  # of a NIC (data sheet)
  efficiency: 0.97  # what headers and flow control leave; fitted
  latency: 1 us  # of a cable and half of each device at its ends; assumed
# RCCL's costs. Fitted to AMD's table (node) and Oracle's (network).
# Network figures that those tables do not determine are dgx-h100's.
# startup is paid once and a hop for each message; efficiencies are shares of a link's bandwidth.
library:
  tuning: ampere  # RCCL derives from NCCL; its own constants are not modelled
  protocols: ^ll128  # as NCCL_PROTO
  ramp: 0.87 us  # filling the pipeline at 1 MiB; grows with the square root of the size
  relay_latency: 2.69 us  # of the hosts' proxies, for each step of a ring across nodes
  relay_efficiency: 0.73  # of a node's links, in a ring that also crosses the network
  tree_efficiency: 0.9  # of all links, in a tree
  ll:  # flags in every word: quick to start, half the bandwidth
    node_hop: 0.84 us
    network_hop: 3 us
    node_efficiency: 1
    network_efficiency: 0.502
  ll128:  # flags in every 128 bytes
    startup: 4 us
    node_hop: 1.3 us
    network_hop: 3 us
    node_efficiency: 0.95
    network_efficiency: 1.0
  simple:  # plain data behind a memory fence
    startup: 7.58 us
    node_hop: 1.78 us
    network_hop: 5.64 us
  p2p:  # the sends of an all-to-all; below 32 MiB the hop shrinks towards that of ll
    startup: 3 us
    network_hop: 140.07 us
    node_efficiency: 0.95
    network_efficiency: 0.921
