rankcast_module(cluster_loader USES base io cluster)
