# A module is a folder of src/ with a CMakeLists.txt, and is named by its path there: base/io is the
# target rankcast_base_io. Its tests are in the same folder of tests/.

# Sets `result` to the targets of the modules that follow.
function(rankcast_targets result)
  list(TRANSFORM ARGN REPLACE / _)
  list(TRANSFORM ARGN PREPEND rankcast_)
  set(${result} ${ARGN} PARENT_SCOPE)
endfunction()

# Adds each folder below `root` that has a CMakeLists.txt.
function(rankcast_add_folders root)
  file(GLOB_RECURSE lists CONFIGURE_DEPENDS "${root}/*/CMakeLists.txt")
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory("${folder}")
  endforeach()
endfunction()

# Sets `result` to the sources below the current folder, less those of other modules. A unity build
# compiles each folder as one unit.
function(rankcast_sources result)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
  file(GLOB_RECURSE inner RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */CMakeLists.txt)
  list(TRANSFORM inner REPLACE "CMakeLists.txt$" "")
  foreach(prefix IN LISTS inner ITEMS main.cpp)
    list(FILTER sources EXCLUDE REGEX "^${prefix}")
  endforeach()
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "in/${folder}" unit)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${unit})
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Declares the current folder as a module, and sets `module` to its target.
#   USES       the modules whose headers it includes
#   LIBRARIES  outside libraries, which stay out of its headers
function(rankcast_module)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "USES;LIBRARIES")
  file(RELATIVE_PATH path "${PROJECT_SOURCE_DIR}/src" "${CMAKE_CURRENT_SOURCE_DIR}")
  rankcast_targets(target ${path})
  rankcast_targets(uses ${arg_USES})
  rankcast_sources(sources)
  if(NOT sources)
    add_library(${target} INTERFACE)
    target_link_libraries(${target} INTERFACE ${uses})
    set(scope INTERFACE)
  else()
    add_library(${target} STATIC ${sources})
    target_link_libraries(${target} PUBLIC ${uses} PRIVATE fmt::fmt ${arg_LIBRARIES})
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    set(scope PUBLIC)
  endif()
  target_include_directories(${target} ${scope} "${PROJECT_SOURCE_DIR}/src"
                             "${PROJECT_SOURCE_DIR}/include")
  set(module ${target} PARENT_SCOPE)
endfunction()

# Declares the current folder as a GoogleTest program: tests/base/io builds base_io_test.
function(rankcast_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "USES;LIBRARIES")
  file(RELATIVE_PATH path "${PROJECT_SOURCE_DIR}/tests" "${CMAKE_CURRENT_SOURCE_DIR}")
  string(REPLACE / _ name "${path}")
  rankcast_targets(uses ${arg_USES})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${name}_test PRIVATE ${uses} ${arg_LIBRARIES} fmt::fmt GTest::gmock_main)
  # Optimising test code costs more build time than it saves in run time.
  target_compile_options(${name}_test PRIVATE -O0)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                "${PROJECT_BINARY_DIR}/tests")
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES LABELS unit)
endfunction()

# For a module that works on engine/contract/time_blocks.h. Its vectors never cross a call, and g++
# vectorises a loop that chooses between values only if no choice can trap.
macro(rankcast_uses_time_blocks)
  target_compile_options(${module} PRIVATE -Wno-psabi
    $<IF:$<CXX_COMPILER_ID:GNU>,-fno-trapping-math,-Wno-pass-failed>)
endmacro()
