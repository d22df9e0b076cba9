format: 1
description: 8 H100 GPUs on NVSwitch, with a 400 Gb/s NIC each
gpu:
  peak_flops: 989 TFLOP/s
  memory: 80 GiB
  memory_bandwidth: 3.35 TB/s
costs:
  launch: 7 us
  message_latency: 0.5 us
nodes:
  gpus: 8
  nics: 8
  switches:
    - {name: nvswitch, reduces: true}
  links:
    - {between: [gpu*, nvswitch], bandwidth: 450 GB/s, efficiency: 0.82, latency: 250 ns}
fabric:
  shape: fat-tree
  rails: true
  bandwidth: 400 Gb/s
  efficiency: 0.96
  latency: 1 us
