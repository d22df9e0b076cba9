rankcast_module(trace_json USES base workload io chakra LIBRARIES simdjson::simdjson)
