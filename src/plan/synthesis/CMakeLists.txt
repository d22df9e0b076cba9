rankcast_module(USES base cluster plan LIBRARIES ${CMAKE_DL_LIBS})
add_dependencies(${module} rankcast_cbc)
