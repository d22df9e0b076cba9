rankcast_module(USES base base/io cluster plan plan/builtin engine/fast api/bench/timer api/calibrate/measured)
