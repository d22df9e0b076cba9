rankcast_module(wire)
