rankcast_module(
  USES base cluster workload workload/costs engine/contract engine/event engine/network engine/fast
       engine/survey
  LIBRARIES tsl::robin_map)
rankcast_uses_time_blocks()
