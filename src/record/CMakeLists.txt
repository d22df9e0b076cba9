rankcast_module(record USES base io workload plan cluster LIBRARIES tsl::robin_map)
