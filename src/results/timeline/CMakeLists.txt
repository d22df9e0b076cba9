rankcast_module(
  USES base base/io results/analysis results/packets
  LIBRARIES simdjson::simdjson rankcast_external::protozero)
