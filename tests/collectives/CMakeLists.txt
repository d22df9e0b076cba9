rankcast_test(collectives USES base plan cluster cluster_loader model workload collectives)
