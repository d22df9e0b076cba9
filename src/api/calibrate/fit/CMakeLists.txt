rankcast_module(USES base base/io cluster plan/builtin engine/fast api/calibrate/measured)
