"""Topologies made from others."""

from .topology import Topology, from_rule

__all__ = ["binarize_topology", "reverse_topology"]


def reverse_topology(topology: Topology) -> Topology:
    name = f"reversed {topology.name}"
    return from_rule(name, topology.num_nodes(), lambda a, b: topology.link(b, a))


def binarize_topology(topology: Topology) -> Topology:
    """Every link gets the bandwidth 1."""
    return from_rule(topology.name, topology.num_nodes(), lambda a, b: topology.link(a, b) > 0)
