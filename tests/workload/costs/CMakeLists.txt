rankcast_test(USES workload/costs)
