rankcast_module(network USES base cluster event fairshare model record LIBRARIES tsl::robin_map)
