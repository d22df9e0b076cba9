rankcast_test(USES results/report)
