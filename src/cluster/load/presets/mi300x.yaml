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
  # The compute model, which dgx-h100 explains. Only the products' rates are fitted, to three runs.
  gemm_efficiency: 0.36
  fp8_efficiency: 0.26
  attention_efficiency: 0.4
  attention_backward_efficiency: 0.32
  softmax_width: 50
  memory_efficiency: 0.66
  kernel_latency: 5 us
  launch_interval: 45 us
  overlap_slowdown: 0.1
costs:
  launch: 6.19 us  # of a kernel; fitted
nodes:
  gpus: 8
  nics: 8
  links:
    # One Infinity Fabric link for each pair, each way (data sheet). The efficiency is fitted.
    - {full: gpu*, bandwidth: 64 GB/s, efficiency: 0.729, latency: 500 ns}
fabric:
  shape: fat-tree
  rails: true  # whether a leaf joins the same NIC of many nodes
  bandwidth: 400 Gb/s  # of a NIC (data sheet)
  efficiency: 0.970  # what headers and flow control leave; fitted
  latency: 1 us  # of a cable and half of each device at its ends; assumed
# What plans cost. Fitted to MSCCL plans and RCCL's runs from ns3-msccl-data and to AMD's table
# (node), and to Oracle's (network). LL128, p2p, one_sided and the network's times are assumed.
# dgx-h100 explains the figures.
library:
  tuning: cdna
  protocols: ^ll128  # as NCCL_PROTO
  pxn: false  # as in RCCL
  ll_slice: 16 KiB  # as its times show
  host_issue: 5.5 us
  ramp: 1.7 us
  handover: 1.3 us
  fence: 0.51 us
  sum_term: 0.309
  ll:  # flags in every word: quick to start, half the bandwidth
    startup: 0.47 us
    send_rate: 3.55 GB/s
    receive_rate: 3.46 GB/s
    slice: 0.2 us
    node_hop: 0.6 us
    network_hop: 1.5 us
    proxy: 0.5 us
  ll128:  # flags in every 128 bytes
    startup: 4 us
    send_rate: 12 GB/s
    receive_rate: 12 GB/s
    slice: 1 us
    node_hop: 0.8 us
    network_hop: 2 us
    proxy: 2.5 us
  simple:  # plain data behind a memory fence
    startup: 0.01 us
    send_rate: 23.8 GB/s
    receive_rate: 20.4 GB/s
    slice: 0.85 us
    network_hop: 14 us
    proxy: 0.5 us
  p2p:  # sends and receives, and so all-to-all
    startup: 3 us
    slice: 4 us
    network_slice: 4.4 us
    network_efficiency: 0.92
  one_sided:  # loads, stores and signals in another GPU's memory
    connection_setup: 2.5 us
    round_trip: 2 us
    read_efficiency: 0.85
    fence: 3 us
