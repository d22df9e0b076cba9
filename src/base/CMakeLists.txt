rankcast_module(base)
