rankcast_test(event USES base event)
