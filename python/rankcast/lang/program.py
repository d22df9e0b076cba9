"""A program, and the functions that act on the one whose `with` block is open."""

from __future__ import annotations

import sys
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Any

from .. import _core
from ..errors import UnusableInputError, WrongInputError
from ..plans import Plan
from ._custom import custom_faults, has_own_check
from ._recording import Recording, Ref
from ._source import fail, warn
from .collectives import Collective
from .topologies import Topology
from .values import Buffer, BufferName, RankBuffers

_open_program: ContextVar[MSCCLProgram | None] = ContextVar("program", default=None)


class ThreadblockPolicy(Enum):
    """Whether `sendtb` and `recvtb` are ignored or followed."""

    auto = "auto"
    manual = "manual"

    def __str__(self) -> str:
        return self.value


def _compile(steps: list[tuple[int, ...]], options: dict[str, Any]) -> _core.CompiledProgram:
    program = _core.PlanProgram()
    for name, value in options.items():
        try:
            if value is not None:
                setattr(program, name, value)
        except TypeError:
            message = f"{name}: {value!r} has the wrong type or is out of range"
            raise UnusableInputError(f"{message}\n  fix: see the help of Program") from None
    program.set_steps(steps)
    return _core.CompiledProgram(program)


def _compile_plan(steps: list[tuple[int, ...]], options: dict[str, Any]) -> _core.PlanHandle:
    return _compile(steps, options).plan()


@dataclass
class _Build:
    """A program as far as it had been recorded."""

    steps: list[tuple[int, ...]]
    options: dict[str, Any]
    compiled: _core.CompiledProgram
    faults: list[str]


class MSCCLProgram(Recording):
    """Records the `copy` and `reduce` calls in its `with` block, and compiles them to a plan.

    `instances` runs that many copies side by side, each on its share of the data. `instr_fusion`
    joins a receive with the send that forwards it. `dependence_nop` makes a run of local sums wait
    for all its terms first. `interleaved_replication` and `check_xml` change nothing: instances are
    always laid out so that the result is kept, and the plan is always proved.
    """

    def __init__(
        self,
        name: str,
        topo: Topology,
        collective: Collective,
        instances: int = 1,
        protocol: str = "Simple",
        threadblock_policy: ThreadblockPolicy | str = ThreadblockPolicy.auto,
        interleaved_replication: bool = True,
        instr_fusion: bool = True,
        check_xml: bool = True,
        dependence_nop: bool = False,
    ) -> None:
        super().__init__(topo, collective)
        if str(threadblock_policy) not in ThreadblockPolicy.__members__:
            problem = f"threadblock_policy is {threadblock_policy!r}"
            fail(problem, "give ThreadblockPolicy.auto or .manual", UnusableInputError)
        self.name = name
        self.instances = instances
        self.protocol = protocol
        self.threadblock_policy = ThreadblockPolicy(threadblock_policy)
        self.instr_fusion = instr_fusion
        self.dependence_nop = dependence_nop
        ends = (Buffer.input, Buffer.output)  # A plan's scratch starts undefined.
        self._initial: list[RankBuffers] = [
            {buffer: list(own.get(buffer, [])) for buffer in ends} for own in self.buffers
        ]
        self._build: _Build | None = None

    def __enter__(self) -> MSCCLProgram:
        if _open_program.get():
            fail("another program is open", "end its `with` block first", UnusableInputError)
        _open_program.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _open_program.set(None)

    def check(self) -> bool:
        """Proves the compiled plan. Its faults, if any, are printed to standard error."""
        faults = self.faults()
        for fault in faults:
            print(fault, file=sys.stderr)
        return not faults

    def faults(self) -> list[str]:
        """What is wrong with the compiled plan. Each fault starts with a line of the program."""
        return list(self._built().faults)

    def generate_xml(self) -> str:
        """The plan as MSCCL XML. An incorrect one raises `WrongInputError`."""
        return self._proved().compiled.xml()

    def plan(self) -> Plan:
        """The plan, to simulate or save. An incorrect one raises `WrongInputError`."""
        build = self._proved()
        recipe = partial(_compile_plan, build.steps, build.options)
        return Plan.from_recipe(recipe, build.compiled.plan())

    def _proved(self) -> _Build:
        build = self._built()
        if build.faults:
            raise WrongInputError("\n".join(build.faults) + "\n  fix: correct the program")
        return build

    def _shared_buffer(self) -> Buffer | None:
        """The buffer that stands for both input and output, if the plan can run in place."""
        used = {step[field] for step in self.steps for field in (1, 4)}
        if not self.collective.inplace or {0, 1} <= used:
            return None
        return Buffer.output if 1 in used else self._buffer_of_input()

    def _buffer_of_input(self) -> Buffer:
        in_output = self.resolve(0, Buffer.input, 0)[0] is Buffer.output
        return Buffer.output if in_output else Buffer.input

    def _options(self, in_place: bool) -> dict[str, Any]:
        sizes = [len(held) for own in self._initial for held in own.values()]
        return {
            "name": self.name,
            "collective": self.collective.name,
            "ranks": self.num_ranks,
            "chunks": max(sizes, default=0),
            "in_place": in_place,
            "protocol": self.protocol,
            "instances": self.instances,
            "manual_blocks": self.threadblock_policy is ThreadblockPolicy.manual,
            "fuse": bool(self.instr_fusion),
            "hoist_waits": bool(self.dependence_nop),
            "lines": [line.encode(errors="replace").decode() for line in self.lines],
        }

    def _built(self) -> _Build:
        if self._build and len(self._build.steps) == len(self.steps):
            return self._build
        shared = self._shared_buffer()
        options = self._options(in_place=shared is not None)
        compiled = _compile(self.steps, options)
        faults = compiled.faults
        place = options["lines"][0]
        notes = compiled.warnings
        if self.collective.inplace and not shared:
            notes.append(
                f"{place}: the collective says that it is in place, but its input and output are "
                "separate buffers, so the plan is out of place"
            )
        if not faults and has_own_check(self.collective):
            found = custom_faults(self, self._initial, compiled, self.instances, shared)
            faults = [f"{place}: {fault}" for fault in found]
        elif not faults and compiled.plan().collective == "custom":
            notes.append(f"{place}: the collective defines no check, so its result is unchecked")
        self._build = _Build(list(self.steps), options, compiled, faults)
        for note in notes:
            warn(note)
        return self._build


def _current() -> MSCCLProgram:
    program = _open_program.get()
    if program is None:
        fail("no program is open", "call this within `with MSCCLProgram(...)`", UnusableInputError)
    return program


def chunk(rank: int, buffer: BufferName, index: int, size: int = 1) -> Ref | Any:
    """A reference to `size` chunks of a rank's buffer; None if the first was never written."""
    # The type admits Any so that a typed program need not test every reference for None.
    program = _current()
    ref = program.get_ref(rank, buffer, index, size)
    return None if program.contents(ref)[ref.index] is None else ref


def Check() -> bool:
    """Proves the compiled plan. Its faults, if any, are printed to standard error."""
    return _current().check()


def XML() -> None:
    """Prints the plan as MSCCL XML. An incorrect one raises `WrongInputError`."""
    print(_current().generate_xml(), end="")
