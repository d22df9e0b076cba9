rankcast_module(cluster_yaml USES base io cluster)
