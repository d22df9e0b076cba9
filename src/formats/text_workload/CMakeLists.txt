rankcast_module(text_workload USES base workload)
