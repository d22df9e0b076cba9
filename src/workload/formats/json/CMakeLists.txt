rankcast_module(USES base base/io workload workload/formats/chakra LIBRARIES simdjson::simdjson)
