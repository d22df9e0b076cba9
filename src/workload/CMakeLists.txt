rankcast_module(USES base base/io LIBRARIES rankcast_external::xxhash tsl::robin_map)
