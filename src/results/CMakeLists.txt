rankcast_module(USES base engine/contract results/analysis results/packets results/report results/timeline)
