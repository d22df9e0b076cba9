rankcast_module(
  simulation
  USES base
       io
       workload
       plan
       cluster
       model
       record
       report
       timeline
       collectives
       calibration
       measured
       cluster_loader
       loader
       generator
       astra
       astra_sim
       msccl
       mscclpp
       chakra_plan
       engine
       folding
       reference
)
target_compile_definitions(rankcast_simulation PRIVATE RANKCAST_VERSION="${PROJECT_VERSION}")
