rankcast_test(USES base cluster)
