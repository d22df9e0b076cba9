rankcast_module(USES base base/io workload workload/kernels workload/costs LIBRARIES rankcast_external::protozero)
