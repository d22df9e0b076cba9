"""AMD's machines."""

from .topology import Topology, from_rule

__all__ = ["amd4", "amd8"]


def amd4() -> Topology:
    """The ring 0, 1, 3, 2."""
    return from_rule("amd4()", 4, lambda a, b: a + b != 3)


def amd8() -> Topology:
    """Two groups of four. Links are a little faster within a group than between them."""
    group = {0, 2, 3, 5}
    return from_rule("amd8()", 8, lambda a, b: 6 if (a in group) == (b in group) else 5)
