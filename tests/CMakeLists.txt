find_package(GTest CONFIG REQUIRED)

add_custom_target(unit_tests)

rankcast_add_folders("${CMAKE_CURRENT_SOURCE_DIR}")
