format: 1
name: two nodes of two GPUs
nodes:
  - count: 2
    gpus: 2
    links:
      - {full: gpu*, bandwidth: 100 GB/s, latency: 500 ns}
switches: [switch]
links:
  - {between: [node*/gpu*, switch], bandwidth: 200 Gb/s, latency: 1 us}
