format: 1
description: AWS p5, 8 H100 GPUs on NVSwitch, with 400 Gb/s of EFA each
base: dgx-h100
nodes:
  nics: 8
fabric:
  rails: false  # all NICs of a node go to one leaf
  bandwidth: 400 Gb/s  # a GPU's four 100 Gb/s NICs, as one (data sheet)
  efficiency: 0.930  # assumed, since the published two-node runs do not fill the NICs
# Fitted to AWS's tables, and to MSCCL plans on two nodes from msccl_tools_lyd.
library:
  pxn: false  # there are no rails
  ll:  # flags in every word: quick to start, half the bandwidth
    network_hop: 2.79 us
    proxy: 16 us
  ll128:  # flags in every 128 bytes
    network_hop: 36 us
    proxy: 1.29 us
  simple:  # plain data behind a memory fence
    network_hop: 54.7 us
    proxy: 4.27 us
  nvls:
    mixed_efficiency: 0.876
