set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
# Installed programs keep finding libraries outside the system folders, as in a conda environment.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# The solver's plug-in is found through a run path. The stand-ins for NCCL and CUDA must never lie on
# one, so it has a folder of its own among them.
set(solver_folder lib/rankcast/solver)
set(CMAKE_BUILD_RPATH "${PROJECT_BINARY_DIR}/${solver_folder}")
# A wheel holds this component and `python`.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)
# With CMAKE_UNITY_BUILD, a whole folder is one translation unit.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_program(RANKCAST_CCACHE ccache)
if(RANKCAST_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${RANKCAST_CCACHE}")
endif()

# Fused multiply-add would make a cost depend on the processor that computes it.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wpedantic -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 reports these falsely inside std::string, std::optional and std::vector.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-array-bounds
                      -Wno-stringop-overflow)
  if(CMAKE_UNITY_BUILD)
    # It takes the sources that a unit includes for headers.
    add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
  endif()
endif()
if(RANKCAST_WERROR)
  add_compile_options(-Werror)
endif()
