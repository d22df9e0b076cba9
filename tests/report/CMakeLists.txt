rankcast_test(report USES base io workload model record report)
