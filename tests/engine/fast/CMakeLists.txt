rankcast_test(USES base cluster cluster/load plan plan/builtin engine/fast engine/reference results/analysis)
