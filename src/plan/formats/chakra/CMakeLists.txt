rankcast_module(USES base base/io workload workload/formats/chakra plan plan/formats/msccl)
