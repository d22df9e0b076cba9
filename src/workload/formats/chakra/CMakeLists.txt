rankcast_module(USES base base/io workload workload/costs LIBRARIES rankcast_external::protozero)
