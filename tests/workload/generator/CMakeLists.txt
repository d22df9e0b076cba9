rankcast_test(USES base workload workload/costs workload/generator)
