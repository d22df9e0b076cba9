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
  gemm_efficiency: 0.85  # share of the peak in a large matrix product; fitted
  attention_efficiency: 0.55  # the same in flash attention; from the kernel tables
  memory_efficiency: 0.78  # share of the memory bandwidth; fitted
  kernel_latency: 16 us  # added to each kernel; fitted
  launch_interval: 47.7 us  # the host's time to issue a kernel; fitted
  overlap_slowdown: 0.13  # of compute beside a collective, beyond the blocks that it takes; fitted
costs:
  launch: 7.92 us  # of a kernel; fitted
nodes:
  gpus: 8
  nics: 8
  switches:
    - nvswitch
  links:
    # 12 NVLink 3 links of 25 GB/s, each way (data sheet). The efficiency is fitted.
    - {between: [gpu*, nvswitch], bandwidth: 300 GB/s, efficiency: 0.785, latency: 250 ns}
fabric:
  shape: fat-tree
  rails: true  # whether a leaf joins the same NIC of many nodes
  bandwidth: 200 Gb/s  # of a NIC (data sheet)
  efficiency: 0.980  # what headers and flow control leave; assumed
  latency: 1 us  # of a cable and half of each device at its ends; assumed
# What plans cost. Fitted to NVIDIA's aiconfigurator tables (node) and Oracle's (network). What
# those do not determine is assumed, from dgx-h100's.
# dgx-h100 explains the figures.
library:
  tuning: ampere
  host_issue: 4.4 us
  ramp: 7.66 us
  handover: 0.43 us
  fence: 0.5 us
  sum_term: 0.266
  ll:  # flags in every word: quick to start, half the bandwidth
    send_rate: 11.7 GB/s
    receive_rate: 23 GB/s
    slice: 0.2 us
    node_hop: 0.25 us
    network_hop: 5.99 us
    proxy: 0.5 us  # assumed
  ll128:  # flags in every 128 bytes
    startup: 3.31 us
    send_rate: 25 GB/s
    receive_rate: 26.6 GB/s
    slice: 1 us
    node_hop: 0.3 us
    network_hop: 5.99 us
    proxy: 1.06 us
  simple:  # plain data behind a memory fence
    startup: 11.2 us
    send_rate: 11.8 GB/s
    receive_rate: 39.9 GB/s
    slice: 0.49 us
    network_hop: 11.3 us
    proxy: 0.5 us  # assumed
  p2p:  # sends and receives, and so all-to-all
    startup: 2.27 us
    slice: 0.5 us
    network_slice: 4.4 us
    network_efficiency: 0.92
  one_sided:  # loads, stores and signals in another GPU's memory
    connection_setup: 5.12 us
    round_trip: 0.5 us
    read_efficiency: 0.866
    fence: 3.8 us
