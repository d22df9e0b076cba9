rankcast_module(chakra USES base workload io model LIBRARIES rankcast_external::protozero)
