rankcast_module(ns3 USES base io cluster)
