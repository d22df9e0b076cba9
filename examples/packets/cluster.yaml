format: 1
description: Two racks of 8 GPUs, with one cable between their switches
gpus: 16
switches: [left, right]
links:
  - {between: [gpu0-7, left], bandwidth: 100 Gb/s, latency: 1 us}
  - {between: [gpu8-15, right], bandwidth: 100 Gb/s, latency: 1 us}
  - {between: [left, right], bandwidth: 400 Gb/s, latency: 1 us}
transport:
  congestion_control: none
  buffer: 4 MiB
