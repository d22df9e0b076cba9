rankcast_module(
  USES base base/io cluster workload workload/costs plan plan/builtin engine/contract
       compat/astra/formats)
