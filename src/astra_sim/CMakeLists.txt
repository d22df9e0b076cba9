rankcast_module(astra_sim USES base io workload plan cluster record model collectives astra)
