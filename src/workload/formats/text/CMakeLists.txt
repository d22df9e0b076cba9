rankcast_module(USES base workload)
