rankcast_test(USES base workload)
