rankcast_test(base USES base)
