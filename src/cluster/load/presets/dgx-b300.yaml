format: 1
description: 8 B300 GPUs on NVSwitch, with an 800 Gb/s NIC each
base: dgx-b200  # the same NVLinks and library costs; no collective on this GPU was fitted
gpu:  # data sheet
  peak_flops_fp4: 13500 TFLOP/s
  peak_flops_fp64: 1.25 TFLOP/s
  memory: 275040 MiB  # as nvidia-smi reports it
  host_bandwidth: 100 GB/s
  compute_capability: 103
  # The compute model, which dgx-h100 explains, fitted to published steps.
  fp4_efficiency: 0.44
  attention_efficiency: 0.64
  attention_backward_efficiency: 0.51
  softmax_width: 120
fabric:
  bandwidth: 800 Gb/s
