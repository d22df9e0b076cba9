"""Rings to build larger programs from. They work in place, on ranks from `gpu_offset` on."""

from .program import chunk
from .values import Buffer

__all__ = ["allgather_ring_inplace", "allreduce_ring_inplace"]


def _lap(gpus: int, gpu_offset: int, first: int) -> list[int]:
    return [gpu_offset + (first + hop) % gpus for hop in range(gpus)]


def allgather_ring_inplace(
    gpus: int, gpu_offset: int = 0, index_offset: int = 0, ch: int = 0
) -> None:
    """Passes the first input chunk of the n-th rank to output `index_offset + n` of the others."""
    for position in range(gpus):
        owner, *others = _lap(gpus, gpu_offset, position)
        moving = chunk(owner, Buffer.input, 0)
        for rank in others:
            moving = moving.copy(rank, Buffer.output, index_offset + position, ch=ch)


def allreduce_ring_inplace(
    gpus: int, gpu_offset: int = 0, index_offset: int = 0, ch: int = 0
) -> None:
    """Sums `gpus` input chunks, from `index_offset` on, over the ranks."""
    for position in range(gpus):
        lap = _lap(gpus, gpu_offset, position)
        total, *terms = (chunk(rank, Buffer.input, index_offset + position) for rank in lap)
        for term in terms:
            total = term.reduce(total, ch=ch)
        for rank in lap[:-1]:
            total = total.copy(rank, ch=ch)
