rankcast_test(costs USES base workload cluster model)
