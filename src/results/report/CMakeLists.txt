rankcast_module(USES base base/io workload/costs plan results/analysis results/packets)

# The files in web/ are built into the program, so that a report needs nothing beside it.
file(GLOB web_files CONFIGURE_DEPENDS web/*.html web/*.css web/*.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${web_files})
set(web_assets "")
foreach(web_file IN LISTS web_files)
  get_filename_component(web_name "${web_file}" NAME)
  file(READ "${web_file}" web_text)
  string(APPEND web_assets "{\"${web_name}\", R\"asset(${web_text})asset\"},\n")
endforeach()
file(CONFIGURE OUTPUT web_assets.inc CONTENT "@web_assets@" @ONLY)
target_include_directories(${module} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
