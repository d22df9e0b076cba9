rankcast_test(USES base cluster plan engine/fast engine/reference results/analysis)
