add_executable(reading_bench EXCLUDE_FROM_ALL reading.cpp)
target_link_libraries(reading_bench PRIVATE rankcast_loader fmt::fmt)
