format: 1
description: A rack of 72 GB200 GPUs on one NVLink domain, with a 400 Gb/s NIC each; nodes= counts racks
gpu:  # data sheet; dense matrix arithmetic, 16-bit unless named
  peak_flops: 2500 TFLOP/s
  peak_flops_fp4: 10000 TFLOP/s
  peak_flops_fp8: 5000 TFLOP/s
  peak_flops_tf32: 1250 TFLOP/s
  peak_flops_fp32: 80 TFLOP/s
  peak_flops_fp64: 40 TFLOP/s
  memory: 189471 MiB  # as nvidia-smi reports it
  memory_bandwidth: 8 TB/s
  host_bandwidth: 200 GB/s
  compute_capability: 100
  multiprocessors: 152
  # The compute model of generated steps: dgx-h100's, which explains it. No run of this GPU was fitted.
  gemm_efficiency: 0.6
  attention_efficiency: 0.45
  memory_efficiency: 0.66
  kernel_latency: 14 us
  launch_interval: 25 us
  overlap_slowdown: 0.3
costs:
  launch: 8.33 us  # of a kernel; fitted
  copy_rate: 1042 GB/s  # of a copy within a GPU; fitted
nodes:
  gpus: 72
  nics: 72
  switches:
    - {name: nvswitch, reduces: true}
  links:
    # 18 NVLink 5 links of 50 GB/s, each way (data sheet). The efficiency is fitted.
    - {between: [gpu*, nvswitch], bandwidth: 900 GB/s, efficiency: 0.894, latency: 250 ns}
fabric:
  shape: fat-tree
  rails: true  # whether a leaf joins the same NIC of many nodes
  bandwidth: 400 Gb/s  # of a NIC (data sheet)
  efficiency: 0.944  # what headers and flow control leave; fitted
  latency: 1 us  # of a cable and half of each device at its ends; assumed
# NCCL's costs. Fitted to NVIDIA's aiconfigurator tables (one tray) and CoreWeave's (racks).
# Network figures that those tables do not determine are dgx-h100's.
# startup is paid once and a hop for each message; efficiencies are shares of a link's bandwidth.
library:
  tuning: blackwell  # the generation whose constants choose algorithm and protocol
  gpus_per_host: 4  # a compute tray, which nccl-tests reports as a host
  ramp: 2.15 us  # filling the pipeline at 1 MiB; grows with the square root of the size
  relay_latency: 2.69 us  # of the hosts' proxies, for each step of a ring across nodes
  relay_efficiency: 0.73  # of a node's links, in a ring that also crosses the network
  tree_efficiency: 0.9  # of all links, in a tree
  ll:  # flags in every word: quick to start, half the bandwidth
    node_hop: 0.73 us
    network_hop: 3 us
    node_efficiency: 1
    network_efficiency: 0.502
  ll128:  # flags in every 128 bytes
    startup: 4.44 us
    node_hop: 4.03 us
    network_hop: 3 us
    node_efficiency: 0.924
    network_efficiency: 1.0
  simple:  # plain data behind a memory fence
    startup: 0.74 us
    node_hop: 4.03 us
    network_hop: 5.64 us
  nvls:  # reduction in the NVSwitch; below 32 MiB the hop shrinks towards that of ll
    startup: 46.37 us
    network_hop: 226.19 us
    node_efficiency: 0.532
    network_efficiency: 0.141  # the measured runs fill about 10 of a rack's 72 NICs
  p2p:  # the sends of an all-to-all; below 32 MiB the hop shrinks towards that of ll
    startup: 2.44 us
    network_hop: 140.07 us
    node_efficiency: 0.654
    network_efficiency: 0.921
