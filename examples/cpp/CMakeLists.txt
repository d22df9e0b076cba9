cmake_minimum_required(VERSION 3.22)
project(compare_clusters LANGUAGES CXX)

find_package(rankcast REQUIRED)
add_executable(compare_clusters compare_clusters.cpp)
target_link_libraries(compare_clusters PRIVATE rankcast::rankcast)
