find_package(GTest CONFIG REQUIRED)

add_custom_target(unit_tests)

file(GLOB test_lists CONFIGURE_DEPENDS */CMakeLists.txt formats/*/CMakeLists.txt)
foreach(test_list IN LISTS test_lists)
  get_filename_component(test_folder "${test_list}" DIRECTORY)
  add_subdirectory("${test_folder}")
endforeach()
