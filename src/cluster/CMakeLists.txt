rankcast_module(cluster USES base LIBRARIES tsl::robin_map)
