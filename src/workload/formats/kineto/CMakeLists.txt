rankcast_module(USES base base/io workload LIBRARIES simdjson::simdjson Threads::Threads)
