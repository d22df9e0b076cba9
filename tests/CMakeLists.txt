find_package(GTest CONFIG REQUIRED)

rankcast_add_folders("${CMAKE_CURRENT_SOURCE_DIR}")
