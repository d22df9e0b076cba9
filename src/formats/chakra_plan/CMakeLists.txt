rankcast_module(chakra_plan USES base io workload plan chakra msccl)
