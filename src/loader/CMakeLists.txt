rankcast_module(loader USES base workload io chakra trace_json kineto text_workload)
