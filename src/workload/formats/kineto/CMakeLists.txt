rankcast_module(USES base base/io workload workload/kernels LIBRARIES simdjson::simdjson Threads::Threads)
