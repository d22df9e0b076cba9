"""What the buffers hold at the start, and what they must hold at the end."""

from __future__ import annotations

from typing import Protocol

from .values import Buffer, BufferName, Chunk, Contents, RankBuffers, ReduceChunk, Value

__all__ = [
    "AllGather",
    "AllReduce",
    "AllToAll",
    "Buffer",
    "Chunk",
    "Collective",
    "ReduceChunk",
    "ReduceScatter",
]


class HasBuffers(Protocol):
    buffers: list[RankBuffers]


class Collective:
    """Subclass it for a custom collective, and define `init_buffers` and `check`."""

    name = "custom"

    def __init__(self, num_ranks: int, chunk_factor: int, inplace: bool) -> None:
        self.num_ranks = num_ranks
        self.chunk_factor = chunk_factor
        self.inplace = inplace

    def init_buffers(self) -> list[RankBuffers]:
        """For each rank, lists under `Buffer.input` and `Buffer.output`, of `Chunk` or None."""
        raise NotImplementedError(f"{type(self).__name__} must define init_buffers")

    def check(self, prog: HasBuffers) -> bool:
        """Whether `prog.buffers`, which is what the compiled plan leaves, is the right result."""
        raise NotImplementedError(f"{type(self).__name__} must define check")

    def get_buffer_index(self, rank: int, buffer: BufferName, index: int) -> tuple[BufferName, int]:
        """Where a chunk really lies, if one buffer is part of the other."""
        return buffer, index


class StandardCollective(Collective):
    """The verifier knows its postcondition, so `check` runs only for a subclass that extends it."""

    def _sizes(self) -> tuple[int, int]:
        """Of the input and the output."""
        raise NotImplementedError

    def _input(self, rank: int, index: int) -> Chunk:
        raise NotImplementedError

    def _output(self, rank: int, index: int) -> Value:
        raise NotImplementedError

    def _sum(self, index: int) -> ReduceChunk:
        return ReduceChunk(-1, [Chunk(rank, index) for rank in range(self.num_ranks)])

    def init_buffers(self) -> list[RankBuffers]:
        return [self._buffers_of(rank) for rank in range(self.num_ranks)]

    def _buffers_of(self, rank: int) -> RankBuffers:
        inputs, outputs = self._sizes()
        source: Contents = [self._input(rank, index) for index in range(inputs)]
        result: Contents = [None] * outputs
        if self.inplace and inputs < outputs:
            result[rank * inputs : (rank + 1) * inputs] = source
        elif self.inplace and inputs == outputs:
            result = source
        return {Buffer.input: source, Buffer.output: result}

    def get_buffer_index(self, rank: int, buffer: BufferName, index: int) -> tuple[BufferName, int]:
        if self.inplace and buffer is Buffer.output:
            return Buffer.input, index
        return buffer, index

    def check(self, prog: HasBuffers) -> bool:
        for rank in range(self.num_ranks):
            for index in range(self._sizes()[1]):
                buffer, at = self.get_buffer_index(rank, Buffer.output, index)
                found, wanted = prog.buffers[rank][buffer][at], self._output(rank, index)
                if found != wanted:
                    print(f"output {index} of rank {rank} holds {found}, and not {wanted}")
                    return False
        return True


class AllReduce(StandardCollective):
    """`chunk_factor` is the number of chunks in the buffer."""

    name = "allreduce"

    def _sizes(self) -> tuple[int, int]:
        return self.chunk_factor, self.chunk_factor

    def _input(self, rank: int, index: int) -> Chunk:
        return Chunk(rank, index, -1, index)

    def _output(self, rank: int, index: int) -> Value:
        return self._sum(index)


class AllGather(StandardCollective):
    """`chunk_factor` is the number of chunks in one rank's input."""

    name = "allgather"

    def _sizes(self) -> tuple[int, int]:
        return self.chunk_factor, self.num_ranks * self.chunk_factor

    def _input(self, rank: int, index: int) -> Chunk:
        return Chunk(rank, index, -1, rank * self.chunk_factor + index)

    def _output(self, rank: int, index: int) -> Value:
        return Chunk(*divmod(index, self.chunk_factor))

    def get_buffer_index(self, rank: int, buffer: BufferName, index: int) -> tuple[BufferName, int]:
        if self.inplace and buffer is Buffer.input:
            return Buffer.output, rank * self.chunk_factor + index
        return buffer, index


class ReduceScatter(StandardCollective):
    """`chunk_factor` is the number of chunks in one rank's output."""

    name = "reduce_scatter"

    def _sizes(self) -> tuple[int, int]:
        return self.num_ranks * self.chunk_factor, self.chunk_factor

    def _input(self, rank: int, index: int) -> Chunk:
        return Chunk(rank, index, *divmod(index, self.chunk_factor))

    def _output(self, rank: int, index: int) -> Value:
        return self._sum(rank * self.chunk_factor + index)

    def get_buffer_index(self, rank: int, buffer: BufferName, index: int) -> tuple[BufferName, int]:
        if self.inplace and buffer is Buffer.output:
            return Buffer.input, rank * self.chunk_factor + index
        return buffer, index


class AllToAll(StandardCollective):
    """`chunk_factor` is the number of chunks that a rank has for each rank."""

    name = "alltoall"

    def _sizes(self) -> tuple[int, int]:
        return self.num_ranks * self.chunk_factor, self.num_ranks * self.chunk_factor

    def _input(self, rank: int, index: int) -> Chunk:
        peer, part = divmod(index, self.chunk_factor)
        return Chunk(rank, index, peer, rank * self.chunk_factor + part)

    def _output(self, rank: int, index: int) -> Value:
        peer, part = divmod(index, self.chunk_factor)
        return Chunk(peer, rank * self.chunk_factor + part)
