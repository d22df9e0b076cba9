rankcast_module(record USES base workload plan cluster)
