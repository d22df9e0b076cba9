rankcast_module(
  USES base base/io cluster workload workload/costs plan engine/contract
  LIBRARIES tsl::robin_map)
rankcast_uses_time_blocks()
