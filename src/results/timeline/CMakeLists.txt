rankcast_module(
  USES base base/io results/analysis
  LIBRARIES simdjson::simdjson rankcast_external::protozero)
