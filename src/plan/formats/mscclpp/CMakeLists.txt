rankcast_module(USES base base/io plan LIBRARIES simdjson::simdjson)
