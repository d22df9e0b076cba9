rankcast_module(USES base workload workload/costs)
