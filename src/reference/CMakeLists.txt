rankcast_module(reference USES base workload plan cluster model record)
