"""Topologies give a program its number of ranks, and the pairs that may exchange data."""

from .amd import amd4, amd8
from .distributed import distributed_fully_connected, distributed_hub_and_spoke
from .generic import fully_connected, hub_and_spoke, line, ring, star
from .nvidia import dgx1, dgx_a100, nvlink_only
from .topology import Topology
from .transformers import binarize_topology, reverse_topology

__all__ = [
    "Topology",
    "amd4",
    "amd8",
    "binarize_topology",
    "dgx1",
    "dgx_a100",
    "distributed_fully_connected",
    "distributed_hub_and_spoke",
    "fully_connected",
    "hub_and_spoke",
    "line",
    "nvlink_only",
    "reverse_topology",
    "ring",
    "star",
]
