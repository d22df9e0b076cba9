rankcast_test(USES results/analysis)
