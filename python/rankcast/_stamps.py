"""Which files a result came from. The native readers report them, so no format is guessed at."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping

from . import _core

Stamps = dict[str, str]

# Starts the name of a folder that only carries text from Python to a reader.
SCRATCH_PREFIX = "rankcast-scratch-"


def stamp_of(path: str) -> str:
    return _core.stamp_of(os.fsencode(path))


@contextlib.contextmanager
def files_consulted() -> Iterator[Stamps]:
    """Once the block ends, holds each path that was read, listed or looked for in it."""
    stamps: Stamps = {}
    log = _core.ReadLog()
    try:
        yield stamps
        heard = {os.fsdecode(path): stamp for path, stamp in log.stamps().items()}
        stamps.update({path: heard[path] for path in heard if SCRATCH_PREFIX not in path})
    finally:
        del log  # A traceback would keep it listening.


def are_current(stamps: Mapping[str, str]) -> bool:
    return all(stamp_of(path) == stamp for path, stamp in stamps.items())
