rankcast_test(USES base cluster plan plan/synthesis)
