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
  gemm_efficiency: 0.85
  attention_efficiency: 0.55
  memory_efficiency: 0.78
  kernel_latency: 16 us
  launch_interval: 47.7 us
  overlap_slowdown: 0.13
costs:
  launch: 8.39 us  # of a kernel; fitted
nodes:
  gpus: 8
  nics: 4
  links:
    # Six NVLink 2 links for each GPU, each way (data sheet). They form two rings, of which one has
    # double links. The efficiency is fitted.
    - {ring: [gpu0, gpu3, gpu2, gpu1, gpu5, gpu6, gpu7, gpu4], count: 2, bandwidth: 25 GB/s, efficiency: 0.957, latency: 500 ns}
    - {ring: [gpu0, gpu1, gpu3, gpu7, gpu5, gpu4, gpu6, gpu2], bandwidth: 25 GB/s, efficiency: 0.957, latency: 500 ns}
fabric:
  shape: fat-tree
  rails: true  # whether a leaf joins the same NIC of many nodes
  bandwidth: 100 Gb/s  # of a NIC (data sheet)
  efficiency: 0.960  # what headers and flow control leave; as dgx-a100
  latency: 1 us  # of a cable and half of each device at its ends; assumed
# What plans cost. Fitted to vTrain's all-reduces (node). What those do not determine is assumed,
# from dgx-a100's.
# dgx-h100 explains the figures.
library:
  tuning: volta
  host_issue: 4.4 us
  ramp: 1.71 us
  handover: 0.5 us
  fence: 0.65 us
  sum_term: 0.382
  ll:  # flags in every word: quick to start, half the bandwidth
    send_rate: 8 GB/s
    receive_rate: 7 GB/s
    slice: 0.6 us
    node_hop: 0.3 us
    network_hop: 2.5 us
    proxy: 0.5 us
  ll128:  # flags in every 128 bytes
    startup: 4.57 us
    send_rate: 14.9 GB/s
    receive_rate: 15.6 GB/s
    slice: 2.82 us
    node_hop: 0.5 us
    network_hop: 4 us
    proxy: 2.5 us
  simple:  # plain data behind a memory fence
    startup: 5.53 us
    send_rate: 13 GB/s
    receive_rate: 20 GB/s
    slice: 0.51 us
    node_hop: 0.5 us
    network_hop: 14 us
    proxy: 0.5 us
  p2p:  # sends and receives, and so all-to-all
    startup: 3 us
    slice: 4 us
    network_slice: 4.4 us
    network_efficiency: 0.92
  one_sided:  # loads, stores and signals in another GPU's memory
    connection_setup: 5 us
    round_trip: 1.5 us
    read_efficiency: 0.85
    fence: 5 us
