rankcast_module(USES base base/io cluster workload workload/costs compat/nccl/protocol
                     compat/nccl/host compat/nccl/server)

# The agent lies beside the library that it calls, and needs no installed Rankcast.
file(GLOB_RECURSE agent CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/agent" agent/*.py)
foreach(file IN LISTS agent)
  configure_file("agent/${file}" "${PROJECT_BINARY_DIR}/lib/rankcast/capture/${file}" COPYONLY)
endforeach()
install(DIRECTORY agent/ DESTINATION lib/rankcast/capture FILES_MATCHING PATTERN *.py
        PATTERN __pycache__ EXCLUDE)
