rankcast_module(USES base)
