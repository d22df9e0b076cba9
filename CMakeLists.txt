cmake_minimum_required(VERSION 3.22)
project(rankcast VERSION 0.1.0 LANGUAGES C CXX)

option(RANKCAST_TESTS "Build the unit tests" ON)
option(RANKCAST_PYTHON "Build the Python extension, which needs nanobind" OFF)
option(RANKCAST_WERROR "Treat compiler warnings as errors" OFF)
option(RANKCAST_FUZZ "Build the libFuzzer targets, which needs clang" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Modules.cmake)

if(RANKCAST_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -UNDEBUG)
  add_link_options(-fsanitize=address,undefined)
  add_subdirectory(fuzz)
endif()

file(GLOB module_lists CONFIGURE_DEPENDS src/*/CMakeLists.txt src/formats/*/CMakeLists.txt)
foreach(module_list IN LISTS module_lists)
  get_filename_component(module_folder "${module_list}" DIRECTORY)
  add_subdirectory("${module_folder}")
endforeach()

include(cmake/Install.cmake)

if(RANKCAST_TESTS)
  add_subdirectory(bench)
  enable_testing()
  add_subdirectory(tests)
endif()
