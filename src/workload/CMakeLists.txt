rankcast_module(workload USES base io LIBRARIES rankcast_external::xxhash tsl::robin_map)
