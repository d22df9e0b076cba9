"""A language for collective plans. MSCCLang programs run with only their imports changed."""

from ._recording import Ref
from .collectives import AllGather, AllReduce, AllToAll, Collective, ReduceScatter
from .program import XML, Check, MSCCLProgram, ThreadblockPolicy, chunk
from .topologies import (
    Topology,
    amd4,
    amd8,
    binarize_topology,
    dgx1,
    dgx_a100,
    distributed_fully_connected,
    distributed_hub_and_spoke,
    fully_connected,
    hub_and_spoke,
    line,
    nvlink_only,
    reverse_topology,
    ring,
    star,
)
from .values import Buffer, Chunk, ReduceChunk

__all__ = [
    "AllGather",
    "AllReduce",
    "AllToAll",
    "Buffer",
    "Check",
    "Chunk",
    "Collective",
    "MSCCLProgram",
    "ReduceChunk",
    "ReduceScatter",
    "Ref",
    "ThreadblockPolicy",
    "Topology",
    "XML",
    "amd4",
    "amd8",
    "binarize_topology",
    "chunk",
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
