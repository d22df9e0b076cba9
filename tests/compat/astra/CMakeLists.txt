rankcast_test(USES base cluster engine/fast engine/reference results/analysis compat/astra)
