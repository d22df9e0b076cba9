"""Shapes of any size."""

from .topology import Topology, from_rule

__all__ = ["fully_connected", "hub_and_spoke", "line", "ring", "star"]


def fully_connected(num_nodes: int) -> Topology:
    return from_rule(f"fully_connected({num_nodes})", num_nodes, lambda a, b: 1)


def hub_and_spoke(num_nodes: int) -> Topology:
    """Every rank reaches every other, through a switch."""
    return from_rule(f"hub_and_spoke({num_nodes})", num_nodes, lambda a, b: 1)


def ring(num_nodes: int) -> Topology:
    return from_rule(f"ring({num_nodes})", num_nodes, lambda a, b: abs(a - b) in (1, num_nodes - 1))


def line(num_nodes: int) -> Topology:
    return from_rule(f"line({num_nodes})", num_nodes, lambda a, b: abs(a - b) == 1)


def star(num_nodes: int, non_blocking: bool = True) -> Topology:
    """Rank 0 is the centre. `non_blocking` changes no link."""
    return from_rule(f"star({num_nodes})", num_nodes, lambda a, b: 0 in (a, b))
