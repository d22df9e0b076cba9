rankcast_module(
  USES base cluster plan engine/contract engine/fast engine/network engine/survey
  LIBRARIES tsl::robin_map)
