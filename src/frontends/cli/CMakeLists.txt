rankcast_module(USES base base/io api LIBRARIES CLI11::CLI11)

add_executable(rankcast main.cpp)
target_link_libraries(rankcast PRIVATE ${module})
add_dependencies(rankcast stand_ins)
set_property(TARGET rankcast APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../${solver_folder}")

# Scripts that start ASTRA-sim by name can start these instead.
foreach(name AstraSim_Analytical_Congestion_Unaware AstraSim_Analytical_Congestion_Aware
             ns3.42-AstraSimNetwork-default)
  add_custom_command(
    TARGET rankcast POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E create_symlink rankcast "$<TARGET_FILE_DIR:rankcast>/${name}")
  if(NOT SKBUILD)
    install(FILES "$<TARGET_FILE_DIR:rankcast>/${name}" DESTINATION bin COMPONENT development)
  endif()
endforeach()
