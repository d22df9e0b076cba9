rankcast_module(timeline USES base io record LIBRARIES simdjson::simdjson rankcast_external::protozero)
