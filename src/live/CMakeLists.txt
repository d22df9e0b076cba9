rankcast_module(live USES base wire workload plan cluster model record collectives engine)
