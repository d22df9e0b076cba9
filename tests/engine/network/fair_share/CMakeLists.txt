rankcast_test(USES base engine/network/fair_share)
