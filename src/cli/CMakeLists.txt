rankcast_module(cli USES base io simulation LIBRARIES CLI11::CLI11)
# Nothing here is on a hot path, and optimising CLI11 is slow.
target_compile_options(rankcast_cli PRIVATE -O0)

add_executable(rankcast main.cpp)
target_link_libraries(rankcast PRIVATE rankcast_cli)

# Scripts that start ASTRA-sim by name can start these instead.
foreach(back_end Unaware Aware)
  add_custom_command(
    TARGET rankcast POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E create_symlink rankcast
            "$<TARGET_FILE_DIR:rankcast>/AstraSim_Analytical_Congestion_${back_end}")
endforeach()
