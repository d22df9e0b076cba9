rankcast_module(USES base cluster workload plan LIBRARIES tsl::robin_map)
