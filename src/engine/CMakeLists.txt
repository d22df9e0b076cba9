rankcast_module(engine USES base workload plan cluster event model network record
                LIBRARIES tsl::robin_map)
