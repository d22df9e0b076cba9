format: 1
description: A rack of 72 GB200 GPUs on one NVLink domain, with a 400 Gb/s NIC each; nodes= counts racks
gpu:  # data sheet; dense matrix arithmetic, 16-bit unless named
  peak_flops: 2500 TFLOP/s
  peak_flops_fp4: 10000 TFLOP/s
  peak_flops_fp8: 5000 TFLOP/s
  peak_flops_tf32: 1250 TFLOP/s
  peak_flops_fp32: 80 TFLOP/s
  peak_flops_fp64: 40 TFLOP/s
  memory: 189471 MiB  # as nvidia-smi reports it
  memory_bandwidth: 8 TB/s
  host_bandwidth: 200 GB/s
  compute_capability: 100
  multiprocessors: 152
  # The compute model, which dgx-h100 explains, fitted to published steps.
  gemm_efficiency: 0.55
  fp8_efficiency: 0.55
  fp4_efficiency: 0.5
  attention_efficiency: 0.51
  attention_backward_efficiency: 0.41
  softmax_width: 240
  memory_efficiency: 0.74
  kernel_latency: 5 us
  launch_interval: 55 us
  overlap_slowdown: 0.1
costs:
  launch: 7.56 us  # of a kernel; fitted
nodes:
  gpus: 72
  nics: 72
  switches:
    - {name: nvswitch, reduces: true}
  links:
    # 18 NVLink 5 links of 50 GB/s, each way (data sheet). The efficiency is fitted.
    - {between: [gpu*, nvswitch], bandwidth: 900 GB/s, efficiency: 0.829, latency: 250 ns}
fabric:
  shape: fat-tree
  rails: true  # whether a leaf joins the same NIC of many nodes
  bandwidth: 400 Gb/s  # of a NIC (data sheet)
  efficiency: 0.970  # what headers and flow control leave; fitted
  latency: 1 us  # of a cable and half of each device at its ends; assumed
# What plans cost. Fitted to NVIDIA's aiconfigurator tables (one tray) and CoreWeave's (racks).
# What those do not determine is assumed, from dgx-b200's.
# dgx-h100 explains the figures.
library:
  tuning: blackwell
  gpus_per_host: 4  # a compute tray, which nccl-tests reports as a host
  host_issue: 4 us
  ramp: 0.84 us
  handover: 0.63 us
  fence: 0.89 us
  sum_term: 0.15
  ll:  # flags in every word: quick to start, half the bandwidth
    send_rate: 32.5 GB/s
    receive_rate: 14.1 GB/s
    slice: 0.81 us
    node_hop: 0.27 us
    network_hop: 1.5 us
    proxy: 0.5 us  # assumed
  ll128:  # flags in every 128 bytes
    startup: 5.26 us
    send_rate: 60 GB/s
    receive_rate: 67.5 GB/s
    slice: 1.5 us  # assumed
    node_hop: 0.5 us
    network_hop: 2 us
    proxy: 2.5 us
  simple:  # plain data behind a memory fence
    startup: 2.64 us
    send_rate: 25.1 GB/s
    receive_rate: 37.9 GB/s
    slice: 1.55 us
    network_hop: 26 us  # assumed
    proxy: 0.5 us  # assumed
  p2p:  # sends and receives, and so all-to-all
    startup: 1.25 us
    slice: 3.49 us
    network_slice: 4.4 us
    network_efficiency: 0.92
  nvls:  # sums and copies in the NVSwitch
    startup: 18.6 us  # as dgx-b200's
    node_efficiency: 0.589
  one_sided:  # loads, stores and signals in another GPU's memory
    connection_setup: 3.9 us
    round_trip: 1.8 us
    read_efficiency: 0.43
    fence: 3.5 us
