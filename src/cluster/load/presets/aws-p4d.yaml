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
  efficiency: 0.909  # what EFA's protocol leaves; fitted to AWS's table, as are the costs below
library:
  ll:
    network_hop: 70.22 us  # for each message between nodes
    network_efficiency: 0.484
  ll128:
    network_hop: 120.84 us
  simple:
    network_hop: 120.84 us
  tree_efficiency: 0.959
