# CBC is loaded when a sketch first needs it, so only its header is needed here.
find_path(CBC_INCLUDE_DIR Cbc_C_Interface.h PATH_SUFFIXES coin coin-or REQUIRED)
rankcast_module(USES base cluster plan LIBRARIES ${CMAKE_DL_LIBS})
target_include_directories(${module} SYSTEM PRIVATE "${CBC_INCLUDE_DIR}")
