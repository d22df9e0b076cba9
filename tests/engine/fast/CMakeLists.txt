rankcast_test(USES base cluster cluster/load plan engine/fast engine/reference results/analysis)
