format: 1
description: 8 A100 GPUs on NVSwitch, with a 200 Gb/s NIC each
gpu:  # data sheet; dense matrix arithmetic, 16-bit unless named
  peak_flops: 312 TFLOP/s
  peak_flops_tf32: 156 TFLOP/s
  peak_flops_fp32: 19.5 TFLOP/s
  peak_flops_fp64: 19.5 TFLOP/s
  memory: 80 GiB
  memory_bandwidth: 2.039 TB/s
  host_bandwidth: 25 GB/s
  compute_capability: 80
  multiprocessors: 108  # a matrix product's tiles run in waves of this many
  # The compute model of generated steps. Fitted to vTrain's and LLM Foundry's runs.
  gemm_efficiency: 0.78  # share of the peak in a large matrix product; fitted
  attention_efficiency: 0.55  # the same in flash attention; assumed
  memory_efficiency: 0.77  # share of the memory bandwidth; fitted
  kernel_latency: 15 us  # added to each kernel; fitted
  launch_interval: 47.7 us  # the host's time to issue a kernel; fitted
  overlap_slowdown: 0.3  # of compute while a collective runs; assumed
costs:
  launch: 8.20 us  # of a kernel; fitted
  copy_rate: 615 GB/s  # of a copy within a GPU; fitted
nodes:
  gpus: 8
  nics: 8
  switches:
    - nvswitch
  links:
    # 12 NVLink 3 links of 25 GB/s, each way (data sheet). The efficiency is fitted.
    - {between: [gpu*, nvswitch], bandwidth: 300 GB/s, efficiency: 0.831, latency: 250 ns}
fabric:
  shape: fat-tree
  rails: true  # whether a leaf joins the same NIC of many nodes
  bandwidth: 200 Gb/s  # of a NIC (data sheet)
  efficiency: 0.970  # what headers and flow control leave; fitted
  latency: 1 us  # of a cable and half of each device at its ends; assumed
# NCCL's costs. Fitted to NVIDIA's aiconfigurator tables (node) and Oracle's (network).
# No A100 table determines relay_efficiency or p2p's network figures; they are assumed.
# startup is paid once and a hop for each message; efficiencies are shares of a link's bandwidth.
library:
  tuning: ampere  # the generation whose constants choose algorithm and protocol
  ramp: 7.42 us  # filling the pipeline at 1 MiB; grows with the square root of the size
  relay_latency: 0.00 us  # of the hosts' proxies, for each step of a ring across nodes
  relay_efficiency: 0.8  # of a node's links, in a ring that also crosses the network
  tree_efficiency: 0.992  # of all links, in a tree
  ll:  # flags in every word: quick to start, half the bandwidth
    node_hop: 0.41 us
    network_hop: 7.91 us
    node_efficiency: 1
    network_efficiency: 0.492
  ll128:  # flags in every 128 bytes
    startup: 3.51 us
    node_hop: 0.41 us
    network_hop: 15.17 us
    node_efficiency: 0.872
    network_efficiency: 1.000
  simple:  # plain data behind a memory fence
    startup: 9.40 us
    node_hop: 3.25 us
    network_hop: 15.17 us
  p2p:  # the sends of an all-to-all; below 32 MiB the hop shrinks towards that of ll
    startup: 3.54 us
    network_hop: 100 us
    node_efficiency: 0.867
    network_efficiency: 0.92
