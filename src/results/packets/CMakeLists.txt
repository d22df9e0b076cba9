rankcast_module(USES base engine/contract)
