rankcast_module(measured USES base io)
