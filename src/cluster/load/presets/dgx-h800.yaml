format: 1
description: 8 H800 GPUs on NVSwitch, with a 400 Gb/s NIC each
base: dgx-h100  # the same chip and library costs, with fewer NVLinks
gpu:  # data sheet
  peak_flops_fp64: 1 TFLOP/s
nodes:
  links:
    # 8 NVLink 4 links of 25 GB/s, each way (data sheet). The efficiency is dgx-h100's.
    - {between: [gpu*, nvswitch], bandwidth: 200 GB/s, efficiency: 0.838, latency: 250 ns}
