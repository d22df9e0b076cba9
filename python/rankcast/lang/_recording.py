"""Records a program's steps, and follows its data so that the program can ask about it."""

from __future__ import annotations

from operator import index as as_integer

from ..errors import UnusableInputError
from ._source import caller, fail
from .collectives import Collective
from .topologies import Topology
from .values import Buffer, BufferName, Contents, RankBuffers, Value

_MOST_SCRATCH = 1 << 24
_MOST_NUMBER = (1 << 31) - 1


def _named(rank: int, buffer: BufferName, index: int) -> str:
    name = f"the {buffer.name}" if isinstance(buffer, Buffer) else repr(buffer)
    return f"chunk {index} of {name} on rank {rank}"


def _integers(**values: int) -> None:
    for name, value in values.items():
        if not hasattr(value, "__index__") or abs(value) > _MOST_NUMBER:
            fail(f"{name} is {value!r}", "give an integer; divide with //", UnusableInputError)


class Recording:
    """The state of a program: its steps so far, and its buffers as if those ran one by one."""

    def __init__(self, topo: Topology, collective: Collective) -> None:
        self.topo = topo
        self.collective = collective
        self.num_ranks = topo.num_nodes()
        self.buffers: list[RankBuffers] = collective.init_buffers()
        if len(self.buffers) != self.num_ranks:
            problem = f"the topology has {self.num_ranks} ranks, the collective {len(self.buffers)}"
            fail(problem, "give both the same number", UnusableInputError)
        # These are in the form that the compiler takes.
        self.steps: list[tuple[int, ...]] = []
        self.lines = {caller(): 0}
        self.buffer_numbers: dict[BufferName, int] = {Buffer.input: 0, Buffer.output: 1}

    def resolve(self, rank: int, buffer: BufferName, index: int) -> tuple[BufferName, int]:
        """Gives a place its one name, where input and output overlap."""
        buffer, index = self.collective.get_buffer_index(rank, buffer, index)
        own = self.buffers[rank]
        if buffer is Buffer.output and own.get(Buffer.output) is own.get(Buffer.input):
            return Buffer.input, index
        return buffer, index

    def check_rank(self, rank: int) -> None:
        if type(rank) is not int:
            _integers(rank=rank)
        if not 0 <= rank < self.num_ranks:
            fail(f"there is no rank {rank}", f"ranks are numbered from 0 to {self.num_ranks - 1}")

    def get_ref(self, rank: int, buffer: BufferName, index: int, size: int) -> Ref:
        self.check_rank(rank)
        if type(index) is not int or type(size) is not int:
            _integers(index=index, size=size)
            index, size = as_integer(index), as_integer(size)
        if index < 0 or size < 1:
            fail(f"the index is {index} and the size {size}", "indexes start at 0, and sizes at 1")
        return Ref(rank, *self.resolve(rank, buffer, index), size, self)

    def contents(self, ref: Ref) -> Contents:
        """The whole buffer that holds `ref`."""
        contents = self.buffers[ref.rank].get(ref.buffer, [])
        if ref.index + ref.size > len(contents):
            missing = _named(ref.rank, ref.buffer, max(ref.index, len(contents)))
            fail(
                f"there is no {missing}, whose size is {len(contents)}",
                "check the index and the size; scratch exists only once it is written",
            )
        return contents

    def read(self, ref: Ref) -> list[Value]:
        held = self.contents(ref)[ref.index : ref.index + ref.size]
        values = [value for value in held if value is not None]
        if len(values) < ref.size:
            unwritten = _named(ref.rank, ref.buffer, ref.index + held.index(None))
            fail(f"{unwritten} is read before it is written", "copy something there first")
        return values

    def move(self, source: Ref, to: Ref, reduces: bool, sendtb: int, recvtb: int, ch: int) -> None:
        if source.rank != to.rank and not self.topo.link(source.rank, to.rank):
            problem = f"{self.topo.name} has no link from rank {source.rank} to rank {to.rank}"
            fail(problem, "go through a rank between them, or use fully_connected")
        if not type(sendtb) is type(recvtb) is type(ch) is int or max(sendtb, recvtb, ch) > 1 << 30:
            _integers(sendtb=sendtb, recvtb=recvtb, ch=ch)
        values = self.read(source)
        if reduces:
            values = [a.reduce(to.rank, b) for a, b in zip(self.read(to), values, strict=True)]
        elif to.buffer not in (Buffer.input, Buffer.output) and to.index < _MOST_SCRATCH:
            scratch = self.buffers[to.rank].setdefault(to.buffer, [])
            scratch.extend([None] * (to.index + to.size - len(scratch)))
        self.contents(to)[to.index : to.index + to.size] = values
        line = self.lines.setdefault(caller(), len(self.lines))
        places = self._address(source) + self._address(to)
        self.steps.append((*places, to.size, int(reduces), sendtb, recvtb, ch, line))

    def _address(self, ref: Ref) -> tuple[int, int, int]:
        numbers = self.buffer_numbers
        return ref.rank, numbers.setdefault(ref.buffer, len(numbers)), ref.index


class Ref:
    """`size` chunks at `index` of a buffer: a place, and not what it holds at the moment."""

    __slots__ = ("buffer", "index", "prog", "rank", "size")

    def __init__(
        self, rank: int, buffer: BufferName, index: int, size: int, prog: Recording
    ) -> None:
        self.rank = rank
        self.buffer = buffer
        self.index = index
        self.size = size
        self.prog = prog

    def copy(
        self,
        dst: int,
        buffer: BufferName = None,
        index: int = -1,
        sendtb: int = -1,
        recvtb: int = -1,
        ch: int = -1,
    ) -> Ref:
        """Copies the chunks to rank `dst`, and returns their new place.

        Buffer and index default to this reference's own, except that a scratch buffer named with
        no index is appended to. A copy onto itself does nothing.
        """
        prog = self.prog
        prog.check_rank(dst)
        if index == -1:
            appends = buffer not in (None, Buffer.input, Buffer.output)
            index = len(prog.buffers[dst].get(buffer, [])) if appends else self.index
        elif buffer is Buffer.input:
            # As in MSCCLang, an input that lies within the output is the sender's.
            buffer, index = prog.resolve(self.rank, buffer, index)
        to = prog.get_ref(dst, self.buffer if buffer is None else buffer, index, self.size)
        if to != self:
            prog.move(self, to, False, sendtb, recvtb, ch)
        return to

    def reduce(self, other_chunkref: Ref, sendtb: int = -1, recvtb: int = -1, ch: int = -1) -> Ref:
        """Adds the other chunks to these, and returns this reference."""
        if not isinstance(other_chunkref, Ref):
            fail(
                f"reduce takes a reference, and got {other_chunkref!r}",
                "write a.reduce(b) to add b to a; chunk() is None for an unwritten place",
            )
        if other_chunkref.size != self.size:
            problem = f"a reference of size {other_chunkref.size} is added to one of {self.size}"
            fail(problem, "give both the same size")
        self.prog.move(other_chunkref, self, True, sendtb, recvtb, ch)
        return self

    def split(self, num: int) -> list[Ref]:
        """`num` equal parts."""
        if num < 1 or self.size % num:
            fail(f"{self.size} chunks cannot be split in {num}", "split them in equal parts")
        size = self.size // num
        starts = range(self.index, self.index + self.size, size)
        return [Ref(self.rank, self.buffer, start, size, self.prog) for start in starts]

    def group(self, other: Ref) -> Ref:
        """The span that covers both."""
        if (self.rank, self.buffer) != (other.rank, other.buffer):
            fail(f"{self} and {other} are in different buffers", "copy them side by side first")
        start = min(self.index, other.index)
        end = max(self.index + self.size, other.index + other.size)
        return Ref(self.rank, self.buffer, start, end - start, self.prog)

    def _value(self, index: int) -> Value:
        return self.prog.read(self.prog.get_ref(self.rank, self.buffer, self.index + index, 1))[0]

    def _shared(self, field: str, index: int) -> int:
        """A sum has a field only if its terms agree on it."""
        values: set[int] = {getattr(term, field) for term in self._value(index).chunks}
        if len(values) > 1:
            fail(f"{self} holds a sum whose terms differ in {field}", "ask before reducing")
        return values.pop()

    def get_origin_rank(self, index: int = 0) -> int:
        """The rank on which the contents of this reference's chunk `index` started."""
        return self._shared("origin_rank", index)

    def get_origin_index(self, index: int = 0) -> int:
        return self._shared("origin_index", index)

    def get_dst_rank(self, index: int = 0) -> int:
        """The rank to which the contents must go, or -1 for all."""
        return self._shared("dst_rank", index)

    def get_dst_index(self, index: int = 0) -> int:
        return self._shared("dst_index", index)

    def print_chunk_info(self, index: int = 0) -> None:
        print(self._value(index))

    def _place(self) -> tuple[int, BufferName, int, int]:
        return self.rank, self.buffer, self.index, self.size

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ref) and self._place() == other._place()

    def __hash__(self) -> int:
        return hash(self._place())

    def __repr__(self) -> str:
        return f"chunk({self.rank}, {self.buffer!s}, {self.index}, size={self.size})"
