format: 1
description: 8 A100 GPUs on NVSwitch, with a 200 Gb/s NIC each
gpu:
  peak_flops: 312 TFLOP/s
  memory: 80 GiB
  memory_bandwidth: 2.039 TB/s
costs:
  launch: 7 us
  message_latency: 0.5 us
nodes:
  gpus: 8
  nics: 8
  switches:
    - nvswitch
  links:
    - {between: [gpu*, nvswitch], bandwidth: 300 GB/s, efficiency: 0.78, latency: 250 ns}
fabric:
  shape: fat-tree
  rails: true
  bandwidth: 200 Gb/s
  efficiency: 0.96
  latency: 1 us
