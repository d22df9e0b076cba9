rankcast_module(USES base workload plan plan/builtin engine/fast compat/nccl/protocol compat/nccl/host)
