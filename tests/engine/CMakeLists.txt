rankcast_test(engine USES base workload plan cluster model record engine reference)
