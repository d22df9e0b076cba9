format: 1
description: A rack of 72 GB300 GPUs on one NVLink domain, with an 800 Gb/s NIC each; nodes= counts racks
base: gb200-nvl72  # the same NVLinks and library costs; no collective on this GPU was fitted
gpu:  # data sheet
  peak_flops_fp4: 15000 TFLOP/s
  peak_flops_fp64: 1.39 TFLOP/s
  memory: 284208 MiB  # as nvidia-smi reports it
  compute_capability: 103
  # The compute model, which dgx-h100 explains, fitted to published steps.
  gemm_efficiency: 0.74
  fp8_efficiency: 0.69
  fp4_efficiency: 0.44
  attention_efficiency: 0.64
  attention_backward_efficiency: 0.51
  softmax_width: 120
fabric:
  bandwidth: 800 Gb/s
