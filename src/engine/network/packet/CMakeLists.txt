rankcast_module(USES base cluster engine/contract engine/event engine/network/packet/control)
