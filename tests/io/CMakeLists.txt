rankcast_test(io USES base io LIBRARIES ZLIB::ZLIB rankcast_external::zstd)
