format: 1
description: AWS p5, 8 H100 GPUs on NVSwitch, with 400 Gb/s of EFA each
base: dgx-h100
nodes:
  nics: 8
fabric:
  rails: false  # all NICs of a node go to one leaf
  bandwidth: 400 Gb/s  # a GPU's four 100 Gb/s NICs, as one (data sheet)
  efficiency: 0.93  # assumed, since the published two-node runs do not fill the NICs
# Fitted to AWS's tables.
library:
  ll:
    network_hop: 26.39 us  # for each message between nodes
    network_efficiency: 0.496
  ll128:
    network_hop: 47.31 us
    network_efficiency: 0.997
  simple:
    network_hop: 47.31 us
  nvls:
    network_hop: 59.70 us
    network_efficiency: 0.978
  tree_efficiency: 0.875
