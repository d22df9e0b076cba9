rankcast_module(USES base cluster workload LIBRARIES tsl::robin_map)
