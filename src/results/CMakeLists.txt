rankcast_module(USES base results/analysis results/report results/timeline)
