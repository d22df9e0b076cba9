rankcast_module(
  USES base base/io cluster cluster/load workload workload/costs workload/generator workload/kernels
       workload/load
       plan plan/builtin plan/formats/chakra plan/formats/msccl plan/formats/mscclpp
       plan/formats/taccl plan/lang plan/synthesis engine/contract engine/fast engine/batch
       engine/reference results results/analysis results/report results/timeline compat/astra
       compat/astra/formats compat/astra/ns3 compat/capture compat/nccl/host compat/nccl/server api/bench/timer api/calibrate/fit)
target_compile_definitions(${module} PRIVATE RANKCAST_VERSION="${PROJECT_VERSION}")
