rankcast_module(trace_json USES workload io chakra LIBRARIES simdjson::simdjson)
