rankcast_module(USES base cluster)
