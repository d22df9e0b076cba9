rankcast_test(folding USES base workload plan cluster model record engine reference folding)
