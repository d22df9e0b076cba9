add_executable(reading_bench EXCLUDE_FROM_ALL reading.cpp)
target_link_libraries(reading_bench PRIVATE rankcast_workload_load fmt::fmt)

add_executable(plans_bench EXCLUDE_FROM_ALL plans.cpp)
target_link_libraries(plans_bench PRIVATE rankcast_plan rankcast_plan_formats_msccl fmt::fmt)
