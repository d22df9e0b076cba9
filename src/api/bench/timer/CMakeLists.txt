rankcast_module(USES base cluster workload plan engine/contract)
