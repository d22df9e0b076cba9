format: 1
description: AWS p4d, 8 A100 GPUs on NVSwitch, with four 100 Gb/s EFA NICs
base: dgx-a100
gpu:  # data sheet; a p4de has the 80 GiB part of dgx-a100
  memory: 40 GiB
  memory_bandwidth: 1.555 TB/s
nodes:
  nics: 4
fabric:
  rails: false  # all NICs of a node go to one leaf
  bandwidth: 100 Gb/s  # of a NIC (data sheet)
  efficiency: 0.842  # what EFA's protocol leaves; fitted to AWS's table, as are the costs below
library:
  pxn: false  # there are no rails
  ll:  # flags in every word: quick to start, half the bandwidth
    network_hop: 62.2 us
    proxy: 3.11 us
  ll128:  # flags in every 128 bytes
    network_hop: 80.7 us
    proxy: 1.49 us
  simple:  # plain data behind a memory fence
    network_hop: 93.6 us
    proxy: 0.48 us
