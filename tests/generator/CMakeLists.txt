rankcast_test(generator USES base workload model generator)
