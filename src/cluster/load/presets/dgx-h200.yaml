format: 1
description: 8 H200 GPUs on NVSwitch, with a 400 Gb/s NIC each
base: dgx-h100  # the same chip, links and library costs, with other memory
gpu:  # data sheet
  memory: 143771 MiB  # as nvidia-smi reports it
  memory_bandwidth: 4.8 TB/s
