rankcast_test(USES base plan)
