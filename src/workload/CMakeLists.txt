rankcast_module(workload USES base LIBRARIES rankcast_external::xxhash tsl::robin_map)
