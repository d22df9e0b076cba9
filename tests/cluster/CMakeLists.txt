rankcast_test(cluster USES cluster)
