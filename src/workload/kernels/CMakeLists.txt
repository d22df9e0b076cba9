rankcast_module(USES base base/io)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernels.yaml)
file(READ kernels.yaml patterns)
file(CONFIGURE OUTPUT kernels.inc CONTENT "R\"yaml(@patterns@)yaml\"\n" @ONLY)
target_include_directories(${module} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
