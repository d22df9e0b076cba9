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
  # The compute model, which dgx-h100 explains, fitted to published steps.
  gemm_efficiency: 0.47
  fp8_efficiency: 0.6
  fp4_efficiency: 0.52
  attention_efficiency: 0.51
  attention_backward_efficiency: 0.41
  softmax_width: 240
  memory_efficiency: 0.74
  kernel_latency: 5 us
  launch_interval: 39 us
  overlap_slowdown: 0.1
costs:
  launch: 6.68 us  # of a kernel; fitted
nodes:
  gpus: 8
  nics: 8
  switches:
    - {name: nvswitch, reduces: true}
  links:
    # 18 NVLink 5 links of 50 GB/s, each way (data sheet). The efficiency is fitted.
    - {between: [gpu*, nvswitch], bandwidth: 900 GB/s, efficiency: 0.812, latency: 250 ns}
fabric:
  shape: fat-tree
  rails: true  # whether a leaf joins the same NIC of many nodes
  bandwidth: 400 Gb/s  # of a NIC (data sheet)
  efficiency: 0.902  # what headers and flow control leave; fitted
  latency: 1 us  # of a cable and half of each device at its ends; assumed
# What plans cost. Fitted to NVIDIA's aiconfigurator tables (node) and gpu-tpu-pedia's (network).
# What those do not determine is assumed, from dgx-h100's.
# dgx-h100 explains the figures.
library:
  tuning: blackwell
  host_issue: 4 us
  ramp: 1.8 us
  handover: 0.48 us
  fence: 0.52 us
  sum_term: 0.173
  ll:  # flags in every word: quick to start, half the bandwidth
    send_rate: 44 GB/s
    receive_rate: 17.1 GB/s
    slice: 0.94 us
    node_hop: 0.3 us
    network_hop: 1.5 us
    proxy: 0.5 us  # assumed
  ll128:  # flags in every 128 bytes
    startup: 12.8 us
    send_rate: 60 GB/s
    receive_rate: 65.4 GB/s
    slice: 1.5 us  # assumed
    node_hop: 0.5 us
    network_hop: 2 us
    proxy: 2.5 us
  simple:  # plain data behind a memory fence
    startup: 3.83 us
    send_rate: 23.4 GB/s
    receive_rate: 38.6 GB/s
    slice: 1.3 us
    network_hop: 35.3 us
    proxy: 0.5 us  # assumed
  p2p:  # sends and receives, and so all-to-all
    startup: 1.93 us
    slice: 3.08 us
    network_slice: 4.4 us
    network_efficiency: 1  # the fabric's efficiency was fitted on slices this small
  nvls:  # sums and copies in the NVSwitch
    startup: 18.6 us
    node_efficiency: 0.674
  one_sided:  # loads, stores and signals in another GPU's memory
    connection_setup: 3.45 us
    round_trip: 1.84 us
    read_efficiency: 0.431
    fence: 3.52 us
