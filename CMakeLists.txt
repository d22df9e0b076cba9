cmake_minimum_required(VERSION 3.22)
project(rankcast VERSION 0.2.0 LANGUAGES C CXX)

option(RANKCAST_TESTS "Build the unit tests" ON)
option(RANKCAST_PYTHON "Build the Python extension, which needs nanobind" OFF)
option(RANKCAST_WERROR "Treat compiler warnings as errors" OFF)
option(RANKCAST_SANITIZE "Build with ASan and UBSan, and build the fuzzers, which needs clang" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Modules.cmake)

if(RANKCAST_SANITIZE)
  add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
                      -D_GLIBCXX_ASSERTIONS)
  # Debian's libraries come from g++ 12, which names some templates as clang did up to version 17,
  # and whose std::stable_sort calls a function that it has deprecated.
  add_compile_options(-fclang-abi-compat=17 -Wno-deprecated-declarations)
  add_link_options(-fsanitize=address,undefined)
  add_subdirectory(fuzz)
endif()

rankcast_add_folders("${PROJECT_SOURCE_DIR}/src")

include(cmake/Install.cmake)

if(RANKCAST_TESTS)
  add_subdirectory(bench)
  enable_testing()
  add_subdirectory(tests)
endif()
