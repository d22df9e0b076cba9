rankcast_module(USES base LIBRARIES tsl::robin_map)
