rankcast_module(
  USES base base/io workload workload/kernels workload/formats/chakra workload/formats/json workload/formats/kineto
       workload/formats/text)
