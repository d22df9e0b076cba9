# Installs the program, and the C++ library as one archive for find_package(rankcast).
include(CMakePackageConfigHelpers)

install(TARGETS rankcast RUNTIME DESTINATION bin)
if(SKBUILD)
  return()
endif()
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)

# Appends to `modules` and `libraries` everything that `target` links, directly or not.
function(rankcast_collect_links target)
  get_target_property(links ${target} INTERFACE_LINK_LIBRARIES)
  if(NOT links)
    set(links "")
  endif()
  list(TRANSFORM links REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1")
  foreach(link IN LISTS links)
    if(link IN_LIST visited)
      continue()
    endif()
    list(APPEND visited "${link}")
    if(NOT TARGET "${link}")
      list(APPEND libraries "${link}")
      continue()
    endif()
    get_target_property(type ${link} TYPE)
    get_target_property(imported ${link} IMPORTED)
    if(imported AND NOT type STREQUAL "INTERFACE_LIBRARY")
      list(APPEND libraries "$<TARGET_LINKER_FILE:${link}>")
    elseif(type STREQUAL "STATIC_LIBRARY")
      list(APPEND modules ${link})
    endif()
    rankcast_collect_links(${link})
  endforeach()
  foreach(result IN ITEMS visited modules libraries)
    set(${result} "${${result}}" PARENT_SCOPE)
  endforeach()
endfunction()

set(modules rankcast_api)
rankcast_collect_links(rankcast_api)
list(FILTER libraries EXCLUDE REGEX "^::@")
list(TRANSFORM modules REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
add_library(rankcast_archive STATIC ${objects})
set_target_properties(rankcast_archive PROPERTIES OUTPUT_NAME rankcast LINKER_LANGUAGE CXX
                                                  ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

configure_file(cmake/rankcastConfig.cmake.in rankcastConfig.cmake.in @ONLY)
file(GENERATE OUTPUT rankcastConfig.cmake INPUT "${PROJECT_BINARY_DIR}/rankcastConfig.cmake.in")
write_basic_package_version_file(rankcastConfigVersion.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS rankcast_archive ARCHIVE DESTINATION lib)
install(DIRECTORY include/rankcast DESTINATION include)
install(FILES "${PROJECT_BINARY_DIR}/rankcastConfig.cmake"
              "${PROJECT_BINARY_DIR}/rankcastConfigVersion.cmake" DESTINATION lib/cmake/rankcast)
install(FILES LICENSE README.md DESTINATION share/doc/rankcast)
install(DIRECTORY docs examples schemas DESTINATION share/doc/rankcast USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Rankcast project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Simulator of distributed machine-learning jobs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Forecasts how a job will run on a cluster, and proves and synthesizes collective algorithms.")
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_SOURCE_DIR}/dist")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What programs that link the library need.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "libfmt-dev, libpugixml-dev, libsimdjson-dev, libxxhash-dev, libyaml-cpp-dev, libzstd-dev, zlib1g-dev")
include(CPack)
