# CBC brings in twenty libraries, which would slow the start of every command if it were linked. So
# this plug-in links it, and is loaded when a sketch first needs it.
find_path(CBC_INCLUDE_DIR Cbc_C_Interface.h PATH_SUFFIXES coin coin-or REQUIRED)
find_library(CBC_LIBRARY NAMES CbcSolver Cbc REQUIRED)

# Builds the plug-in, which includes headers of the given modules and links none of them.
function(rankcast_solver)
  add_library(rankcast_cbc MODULE solve.cpp)
  target_include_directories(rankcast_cbc PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_include_directories(rankcast_cbc SYSTEM PRIVATE "${CBC_INCLUDE_DIR}")
  target_link_libraries(rankcast_cbc PRIVATE "${CBC_LIBRARY}")
  set_target_properties(rankcast_cbc PROPERTIES LIBRARY_OUTPUT_DIRECTORY
                                                "${PROJECT_BINARY_DIR}/${solver_folder}")
  install(TARGETS rankcast_cbc LIBRARY DESTINATION "${solver_folder}")
endfunction()

rankcast_solver(USES plan/synthesis)
