format: 1
description: AWS p5: 8 H100 GPUs on NVSwitch, with 400 Gb/s of EFA each
base: dgx-h100
nodes:
  nics: 8
fabric:
  rails: false  # all NICs of a node go to one leaf
  bandwidth: 400 Gb/s  # a GPU's four 100 Gb/s NICs, as one (data sheet)
  efficiency: 0.93  # what EFA's protocol leaves; fitted to AWS's table, as are the costs below
library:
  ll:
    network_hop: 25 us  # for each message between nodes
  ll128:
    network_hop: 25 us
  simple:
    network_hop: 25 us
  nvls:
    network_hop: 25 us
  p2p:
    network_hop: 25 us
