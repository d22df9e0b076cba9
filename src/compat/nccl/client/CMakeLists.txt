# The stand-ins live in a folder of their own, so that they never shadow NVIDIA's libraries.
set(folder "${PROJECT_BINARY_DIR}/lib/rankcast")
add_custom_target(stand_ins)

if(RANKCAST_SANITIZE)
  # Programs without sanitizers load these libraries.
  add_compile_options(-fno-sanitize=all)
  add_link_options(-fno-sanitize=all)
endif()

# Builds the library `file` from the sources in FOLDERS, and exports only the names in EXPORTS.
function(stand_in name file)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "SYMBOL_VERSION;SUBFOLDER" "FOLDERS;EXPORTS;USES;LIBRARIES")
  foreach(part IN LISTS arg_FOLDERS)
    file(GLOB part_sources CONFIGURE_DEPENDS ${part}/*.cpp)
    set_source_files_properties(${part_sources} PROPERTIES UNITY_GROUP ${part})
    list(APPEND sources ${part_sources})
  endforeach()
  rankcast_targets(uses ${arg_USES})
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${name}.map")
  file(CONFIGURE OUTPUT "${script}" CONTENT
       "${arg_SYMBOL_VERSION} { global: ${arg_EXPORTS}; local: *; };\n")
  add_library(${name} SHARED ${sources})
  target_link_libraries(${name} PRIVATE ${uses} ${arg_LIBRARIES})
  target_link_options(${name} PRIVATE "LINKER:--version-script=${script}" LINKER:-z,nodelete)
  set_target_properties(
    ${name} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file} LIBRARY_OUTPUT_DIRECTORY "${folder}${arg_SUBFOLDER}"
    LINK_DEPENDS "${script}" UNITY_BUILD ON UNITY_BUILD_MODE GROUP
    BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH "$ORIGIN")
  install(TARGETS ${name} LIBRARY DESTINATION lib/rankcast${arg_SUBFOLDER})
  add_dependencies(stand_ins ${name})
endfunction()

# The rest of the runtime exists so that programs load. A definition in the sources overrides these.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cudart/other_functions.txt)
file(STRINGS cudart/other_functions.txt lines REGEX "^[^#]")
string(REGEX REPLACE "([A-Za-z0-9_]+);?" "REFUSED(\\1)\n" refused "${lines}")
set(other_functions "${CMAKE_CURRENT_BINARY_DIR}/other_functions.cpp")
file(CONFIGURE OUTPUT "${other_functions}" CONTENT [[
namespace rankcast::cudart { int refuse_function(const char* function); }
#define REFUSED(name) extern "C" __attribute__((weak, visibility("default"))) int name() \
  { return rankcast::cudart::refuse_function(#name); }
@refused@]] @ONLY)
set_source_files_properties("${other_functions}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

stand_in(stand_in_cudart libcudart.so.13 FOLDERS cudart SYMBOL_VERSION libcudart.so.13
         EXPORTS cuda* __cuda* rankcast* USES compat/nccl/protocol)
target_sources(stand_in_cudart PRIVATE "${other_functions}")
stand_in(stand_in_nccl2 libnccl.so.2 FOLDERS core v2 EXPORTS nccl* pnccl* USES compat/nccl/protocol
         LIBRARIES stand_in_cudart)
stand_in(stand_in_nccl1 libnccl.so.1 FOLDERS core v1 EXPORTS nccl* USES compat/nccl/protocol
         LIBRARIES stand_in_cudart)
stand_in(stand_in_clock librankcast_clock.so FOLDERS clock
         EXPORTS clock_gettime gettimeofday _ZNSt6chrono3_V212*_clock3nowEv
         USES compat/nccl/protocol LIBRARIES ${CMAKE_DL_LIBS})

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" include/*.h)
foreach(header IN LISTS headers)
  configure_file("${header}" "${folder}/${header}" COPYONLY)
endforeach()
install(DIRECTORY include DESTINATION lib/rankcast)

# Linker scripts, where links are usual, since a wheel cannot hold links.
file(CONFIGURE OUTPUT "${folder}/libnccl.so" CONTENT "INPUT(libnccl.so.2)\n")
file(CONFIGURE OUTPUT "${folder}/libcudart.so" CONTENT "INPUT(libcudart.so.13)\n")
install(FILES "${folder}/libnccl.so" "${folder}/libcudart.so" DESTINATION lib/rankcast)

# For `rankcast capture`: all of the above in one library, which is preloaded ahead of the real ones
# that PyTorch brings. It has the driver's name, so that a search for the driver finds it too.
stand_in(stand_in_capture libcuda.so.1 SUBFOLDER /capture FOLDERS cudart core v2 capture
         EXPORTS cu* __cuda* nccl* pnccl* rankcast* USES compat/nccl/protocol
         LIBRARIES ${CMAKE_DL_LIBS})
target_sources(stand_in_capture PRIVATE "${other_functions}")
# The user's Python may bring a C++ library of its own.
target_link_options(stand_in_capture PRIVATE -static-libstdc++)
