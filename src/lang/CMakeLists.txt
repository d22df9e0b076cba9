rankcast_module(lang USES base plan msccl)
