rankcast_module(astra_network USES base io cluster)
