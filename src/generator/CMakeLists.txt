rankcast_module(generator USES base workload model)
