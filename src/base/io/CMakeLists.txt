rankcast_module(
  USES base
  LIBRARIES ZLIB::ZLIB rankcast_external::zstd yaml-cpp nlohmann_json::nlohmann_json
            simdjson::simdjson rankcast_external::utfcpp)
