rankcast_module(
  USES base cluster engine/contract engine/event engine/network/fair_share
       engine/network/packet
  LIBRARIES tsl::robin_map)
