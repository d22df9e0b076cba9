"""Runs a custom collective's own `check` on what the compiled plan leaves in the buffers."""

from __future__ import annotations

import contextlib
import copy
import io

from .. import _core
from ._recording import Recording
from .collectives import Collective, StandardCollective
from .values import Buffer, BufferName, Contents, RankBuffers

_Place = tuple[int, BufferName, int]
_SHOWN_LINES = 5


def _layout(program: Recording, shared: Buffer | None) -> list[dict[BufferName, list[_Place]]]:
    """Where each chunk of each buffer is stored. In place, `shared` stores input and output."""

    def place_of(rank: int, buffer: BufferName, index: int) -> _Place:
        buffer, index = program.resolve(rank, buffer, index)
        return rank, shared if shared and buffer in (Buffer.input, Buffer.output) else buffer, index

    return [
        {
            name: [place_of(rank, name, index) for index in range(len(contents))]
            for name, contents in buffers.items()
            if name in program.buffer_numbers
        }
        for rank, buffers in enumerate(program.buffers)
    ]


def _complaint(program: Recording, buffers: list[RankBuffers]) -> str | None:
    """What `check` prints is kept out of standard output, where the XML goes."""
    finished = copy.copy(program)
    finished.buffers = buffers
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        verdict = program.collective.check(finished)
    if verdict:
        return None
    lines = printed.getvalue().splitlines()
    more = [f"and {len(lines) - _SHOWN_LINES} more lines"] if len(lines) > _SHOWN_LINES else []
    return "\n  ".join([f"returned {verdict!r}", *lines[:_SHOWN_LINES], *more])


def has_own_check(collective: Collective) -> bool:
    return type(collective).check not in (Collective.check, StandardCollective.check)


def custom_faults(
    program: Recording,
    initial: list[RankBuffers],
    compiled: _core.CompiledProgram,
    instances: int,
    shared: Buffer | None,
) -> list[str]:
    """Each instance moves its own share of every chunk, so each is checked by itself."""
    layout = _layout(program, shared)
    places = list({place: 0 for own in layout for chunks in own.values() for place in chunks})
    addresses = [(rank, program.buffer_numbers[name], index) for rank, name, index in places]
    start: Contents = [
        next(iter(initial[rank].get(name, [])[index : index + 1]), None)
        for rank, name, index in places
    ]
    for instance in range(instances):
        numbers, sums = compiled.trace(instance, addresses)
        values = list(start)
        for first, second in sums:
            a, b = values[first], values[second]
            values.append(a.reduce(-1, b) if a and b else None)
        held = {at: values[n] if n >= 0 else None for at, n in zip(places, numbers, strict=True)}
        buffers = [{name: [held[at] for at in own[name]] for name in own} for own in layout]
        if complaint := _complaint(program, buffers):
            name = type(program.collective).__name__
            return [f"postcondition: {name}.check {complaint}"]
    return []
