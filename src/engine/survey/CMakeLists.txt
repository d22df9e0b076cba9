rankcast_module(
  USES base cluster workload workload/costs plan engine/contract engine/fast engine/network)
