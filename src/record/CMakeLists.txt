rankcast_module(record USES base io workload plan cluster model LIBRARIES tsl::robin_map)
