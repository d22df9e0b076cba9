rankcast_module(folding USES base workload plan cluster model record network engine)
