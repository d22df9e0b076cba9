rankcast_module(
  USES base cluster workload workload/costs engine/contract engine/event engine/fast engine/survey)
# The step kernel's loops choose between values, which g++ vectorises only if no choice can trap.
target_compile_options(${module} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-trapping-math -O3>)
