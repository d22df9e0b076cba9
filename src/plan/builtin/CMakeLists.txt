rankcast_module(USES base cluster plan LIBRARIES tsl::robin_map)
