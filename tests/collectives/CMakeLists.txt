rankcast_test(collectives USES base plan cluster model workload collectives)
