rankcast_module(
  USES base cluster workload workload/costs plan engine/contract engine/event engine/network
  LIBRARIES tsl::robin_map)
