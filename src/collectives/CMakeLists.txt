rankcast_module(collectives USES base plan cluster model workload LIBRARIES tsl::robin_map)
