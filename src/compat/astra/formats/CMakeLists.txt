rankcast_module(USES base base/io engine/contract)
