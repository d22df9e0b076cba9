rankcast_module(
  USES base base/io cluster cluster/formats/astra_network cluster/formats/ns3 cluster/formats/yaml)

# Every file in presets/ becomes a preset of the same name.
file(GLOB preset_files CONFIGURE_DEPENDS presets/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${preset_files})
set(presets "")
foreach(preset_file IN LISTS preset_files)
  get_filename_component(preset_name "${preset_file}" NAME_WLE)
  file(READ "${preset_file}" preset_text)
  string(APPEND presets "{\"${preset_name}\", R\"yaml(${preset_text})yaml\"},\n")
endforeach()
file(CONFIGURE OUTPUT presets.inc CONTENT "@presets@" @ONLY)
target_include_directories(${module} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
