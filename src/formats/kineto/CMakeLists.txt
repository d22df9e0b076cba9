rankcast_module(kineto USES base io workload LIBRARIES simdjson::simdjson Threads::Threads)
