rankcast_module(USES base base/io cluster)
