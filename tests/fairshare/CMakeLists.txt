rankcast_test(fairshare USES base fairshare)
