rankcast_test(synthesis USES synthesis)
