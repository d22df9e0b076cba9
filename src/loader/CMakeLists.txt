rankcast_module(loader USES workload io chakra trace_json)
