format: 1
description: 8 V100 GPUs in a hybrid cube-mesh of NVLinks, with four 100 Gb/s NICs
gpu:  # data sheet; dense matrix arithmetic, 16-bit unless named
  peak_flops: 125 TFLOP/s
  peak_flops_fp32: 15.7 TFLOP/s
  peak_flops_fp64: 7.8 TFLOP/s
  memory: 32 GiB
  memory_bandwidth: 0.9 TB/s
  host_bandwidth: 12 GB/s
  compute_capability: 70
  multiprocessors: 80
  # The compute model of generated steps: dgx-a100's, which explains it. No run of this GPU was fitted.
  gemm_efficiency: 0.78
  attention_efficiency: 0.55
  memory_efficiency: 0.77
  kernel_latency: 15 us
  launch_interval: 47.7 us
  overlap_slowdown: 0.3
costs:
  launch: 6.24 us  # of a kernel; fitted
  copy_rate: 402 GB/s  # of a copy within a GPU; fitted
nodes:
  gpus: 8
  nics: 4
  links:
    # Six NVLink 2 links for each GPU, each way (data sheet). They form two rings, of which one has
    # double links. The efficiency is fitted.
    - {ring: [gpu0, gpu3, gpu2, gpu1, gpu5, gpu6, gpu7, gpu4], count: 2, bandwidth: 25 GB/s, efficiency: 0.931, latency: 500 ns}
    - {ring: [gpu0, gpu1, gpu3, gpu7, gpu5, gpu4, gpu6, gpu2], bandwidth: 25 GB/s, efficiency: 0.931, latency: 500 ns}
fabric:
  shape: fat-tree
  rails: true  # whether a leaf joins the same NIC of many nodes
  bandwidth: 100 Gb/s  # of a NIC (data sheet)
  efficiency: 0.96  # what headers and flow control leave; as dgx-a100
  latency: 1 us  # of a cable and half of each device at its ends; assumed
# NCCL's costs. Fitted to vTrain's table (node); those of the network are dgx-a100's.
# startup is paid once and a hop for each message; efficiencies are shares of a link's bandwidth.
library:
  tuning: volta  # the generation whose constants choose algorithm and protocol
  ramp: 0.00 us  # filling the pipeline at 1 MiB; grows with the square root of the size
  relay_latency: 0.00 us  # of the hosts' proxies, for each step of a ring across nodes
  relay_efficiency: 0.8  # of a node's links, in a ring that also crosses the network
  tree_efficiency: 0.992  # of all links, in a tree
  ll:  # flags in every word: quick to start, half the bandwidth
    node_hop: 0.4 us
    network_hop: 7.91 us
    node_efficiency: 1
    network_efficiency: 0.492
  ll128:  # flags in every 128 bytes
    startup: 4.51 us
    node_hop: 3.29 us
    network_hop: 15.17 us
    node_efficiency: 0.778
    network_efficiency: 1.0
  simple:  # plain data behind a memory fence
    startup: 4.36 us
    node_hop: 3.29 us
    network_hop: 15.17 us
  p2p:  # the sends of an all-to-all; below 32 MiB the hop shrinks towards that of ll
    startup: 3 us
    network_hop: 100 us
    node_efficiency: 0.95
    network_efficiency: 0.92
