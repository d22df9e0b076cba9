rankcast_test(USES cluster engine/folding engine/reference results/analysis)
