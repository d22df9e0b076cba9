rankcast_module(chakra USES workload io LIBRARIES rankcast_external::protozero simdjson::simdjson)
