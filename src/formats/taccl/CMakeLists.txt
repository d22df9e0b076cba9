rankcast_module(taccl USES base io cluster synthesis)
