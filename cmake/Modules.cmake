# Declares the current folder as the static library rankcast_<name>.
#   USES       the modules whose headers it includes
#   LIBRARIES  outside libraries, which stay out of its headers
function(rankcast_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM arg_USES PREPEND rankcast_)
  if(NOT sources)
    add_library(rankcast_${name} INTERFACE)
    target_link_libraries(rankcast_${name} INTERFACE ${arg_USES})
    set(scope INTERFACE)
  else()
    add_library(rankcast_${name} STATIC ${sources})
    target_link_libraries(rankcast_${name} PUBLIC ${arg_USES} PRIVATE fmt::fmt ${arg_LIBRARIES})
    set(scope PUBLIC)
  endif()
  target_include_directories(rankcast_${name} ${scope} "${PROJECT_SOURCE_DIR}/src"
                             "${PROJECT_SOURCE_DIR}/include")
endfunction()

# Declares the current folder as the GoogleTest program <name>_test.
function(rankcast_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(TRANSFORM arg_USES PREPEND rankcast_)
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${name}_test PRIVATE ${arg_USES} ${arg_LIBRARIES} fmt::fmt GTest::gmock_main)
  # Optimising test code costs more build time than it saves in run time.
  target_compile_options(${name}_test PRIVATE -O0)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                "${PROJECT_BINARY_DIR}/tests")
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES LABELS unit)
  add_dependencies(unit_tests ${name}_test)
endfunction()
