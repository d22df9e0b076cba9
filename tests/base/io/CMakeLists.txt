rankcast_test(USES base/io LIBRARIES ZLIB::ZLIB rankcast_external::zstd)
