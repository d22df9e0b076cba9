rankcast_module(USES base workload LIBRARIES tsl::robin_map)
