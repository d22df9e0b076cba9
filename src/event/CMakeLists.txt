rankcast_module(event USES base)
