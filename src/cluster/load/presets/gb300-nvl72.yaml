format: 1
description: A rack of 72 GB300 GPUs on one NVLink domain, with an 800 Gb/s NIC each; nodes= counts racks
base: gb200-nvl72  # the same NVLinks and library costs; no collective on this GPU was fitted
gpu:  # data sheet
  peak_flops_fp4: 15000 TFLOP/s
  peak_flops_fp64: 1.39 TFLOP/s
  memory: 284208 MiB  # as nvidia-smi reports it
  compute_capability: 103
fabric:
  bandwidth: 800 Gb/s
