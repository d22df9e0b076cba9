rankcast_module(calibration USES base io workload cluster model record collectives engine measured)
