rankcast_module(USES engine/fast engine/network)
