rankcast_test(USES cluster engine/batch engine/reference results/analysis)
