if(NOT RANKCAST_PYTHON)
  return()
endif()

if(NOT Python_EXECUTABLE AND EXISTS "${PROJECT_SOURCE_DIR}/.venv/bin/python")
  set(Python_EXECUTABLE "${PROJECT_SOURCE_DIR}/.venv/bin/python")
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# Declares the extension rankcast._core, which links the given modules.
function(rankcast_extension)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "USES")
  rankcast_targets(uses ${arg_USES})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  # With its back end in a package of its own, one binary serves every Python from 3.10 on.
  nanobind_add_module(rankcast_python BACKEND_MODULE nanobind_backend NB_SUPPRESS_WARNINGS ${sources})
  target_link_libraries(rankcast_python PRIVATE ${uses} fmt::fmt)
endfunction()

rankcast_extension(USES base api)

# build/python is an importable copy of the package, made of links, so tests need no install.
set(package "${PROJECT_BINARY_DIR}/python/rankcast")
set_target_properties(rankcast_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY
                                                                   "${package}")
file(MAKE_DIRECTORY "${package}")
file(GLOB entries CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/python/rankcast/*")
list(FILTER entries EXCLUDE REGEX "__pycache__$")
foreach(entry IN LISTS entries ITEMS "${PROJECT_BINARY_DIR}/bin")
  get_filename_component(name "${entry}" NAME)
  file(CREATE_LINK "${entry}" "${package}/${name}" SYMBOLIC)
endforeach()
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/python/rankcast_command" "${package}_command" SYMBOLIC)

set_property(TARGET rankcast_python APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${solver_folder}")
install(TARGETS rankcast_python LIBRARY DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
