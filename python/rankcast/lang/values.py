"""What buffers hold while a program is traced."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum


class Buffer(Enum):
    """Any other name, such as a string, stands for a scratch area that grows on demand."""

    input = "i"
    output = "o"
    scratch = "s"

    # Members are compared by identity, and Enum's own hash is slow.
    __hash__ = object.__hash__

    def __str__(self) -> str:
        return self.value


@dataclass(order=True, unsafe_hash=True)
class Chunk:
    """A piece of one rank's input: where it starts, and where it must go (-1 for every rank)."""

    origin_rank: int
    origin_index: int
    dst_rank: int = field(default=-1, compare=False)
    dst_index: int = field(default=-1, compare=False)

    @property
    def chunks(self) -> list[Chunk]:
        return [self]

    def reduce(self, dst: int, chunk: Value) -> ReduceChunk:
        """The sum of the two, made on rank `dst`."""
        return ReduceChunk(dst, [self, *chunk.chunks])


@dataclass(eq=False)
class ReduceChunk:
    """A sum. It equals another of the same terms, in any order."""

    creation_rank: int
    chunks: list[Chunk]

    def reduce(self, dst: int, chunk: Value) -> ReduceChunk:
        return ReduceChunk(self.creation_rank, self.chunks + chunk.chunks)

    def sort(self) -> None:
        self.chunks.sort()

    def _terms(self) -> list[tuple[int, int]]:
        return sorted((chunk.origin_rank, chunk.origin_index) for chunk in self.chunks)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Chunk | ReduceChunk) and (
            self._terms() == ReduceChunk(-1, other.chunks)._terms()
        )

    def __hash__(self) -> int:
        return hash(self.chunks[0] if len(self.chunks) == 1 else tuple(self._terms()))


Value = Chunk | ReduceChunk
BufferName = Hashable
Contents = list[Value | None]  # None where nothing was written.
RankBuffers = dict[BufferName, Contents]
