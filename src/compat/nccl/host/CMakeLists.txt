rankcast_module(USES base compat/nccl/protocol)
