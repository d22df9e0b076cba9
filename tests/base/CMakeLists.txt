rankcast_test(USES base)
