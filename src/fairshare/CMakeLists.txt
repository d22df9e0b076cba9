rankcast_module(fairshare USES base)
