rankcast_test(USES base cluster cluster/load engine/contract engine/event engine/network)
