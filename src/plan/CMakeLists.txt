rankcast_module(plan USES base LIBRARIES tsl::robin_map)
