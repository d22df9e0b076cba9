format: 1
description: Two nodes of 16 MI250 dies, wired as in the ForestColl paper's evaluation
nodes:
  count: 2
  gpus: 16
  links:
    - pairs: [[gpu0, gpu2, gpu4, gpu6, gpu8, gpu10, gpu12, gpu14],
              [gpu1, gpu3, gpu5, gpu7, gpu9, gpu11, gpu13, gpu15]]
      bandwidth: 50 GB/s
      latency: 500 ns
      count: 4
    - pairs: [[gpu0, gpu3, gpu8, gpu11], [gpu4, gpu7, gpu12, gpu15]]
      bandwidth: 50 GB/s
      latency: 500 ns
      count: 2
    - pairs: [[gpu0-3, gpu1-2, gpu1-2, gpu4-5, gpu5, gpu9-10, gpu12-13, gpu13],
              [gpu8-11, gpu5-6, gpu10, gpu9, gpu6-7, gpu6, gpu13-14, gpu14-15, gpu14]]
      bandwidth: 50 GB/s
      latency: 500 ns
switches: [network]
links:
  - {between: [node*/gpu*, network], bandwidth: 16 GB/s, latency: 500 ns}
