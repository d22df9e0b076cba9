rankcast_test(record USES record)
