rankcast_module(USES base plan plan/formats/msccl)
