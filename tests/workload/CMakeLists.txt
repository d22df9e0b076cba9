rankcast_test(workload USES base workload)
