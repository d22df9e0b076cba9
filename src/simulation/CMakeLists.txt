rankcast_module(
  simulation
  USES base
       io
)
target_compile_definitions(rankcast_simulation PRIVATE RANKCAST_VERSION="${PROJECT_VERSION}")
