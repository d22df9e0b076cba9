rankcast_test(USES base engine/event)
