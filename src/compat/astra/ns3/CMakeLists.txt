rankcast_module(USES base base/io cluster cluster/formats/ns3 engine/contract compat/astra)
