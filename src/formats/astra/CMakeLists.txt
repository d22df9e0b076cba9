rankcast_module(astra USES base io model)
