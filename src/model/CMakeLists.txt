rankcast_module(model USES base workload plan cluster)
