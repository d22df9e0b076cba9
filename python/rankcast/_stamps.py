"""Stamps of the files behind an input, which tell whether a stored result still holds."""

from __future__ import annotations

import contextlib
import hashlib
import os
import stat
import uuid
from collections.abc import Iterable, Mapping
from typing import Literal

from . import _core

# Keyed by KIND:NAME. A stamp changes when a file behind that name is edited, comes or goes.
Stamps = dict[str, str]
Kind = Literal["file", "workload", "plans", "cluster"]


def _files_behind(kind: str, name: bytes) -> list[bytes]:
    if kind == "file":
        return [name]
    if kind == "cluster":
        return _core.cluster_files(name)
    # A Chakra plan has a file for each rank, as a workload does.
    files = _core.workload_files(name) or [name]
    if kind == "plans":
        with contextlib.suppress(OSError):
            listed = sorted(os.listdir(name))
            files = [os.path.join(name, file) for file in listed if not file.startswith(b".")]
    return files


def _state_of(path: bytes) -> object:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return "absent"
    if stat.S_ISDIR(status.st_mode):
        return "folder"
    if not stat.S_ISREG(status.st_mode):
        return uuid.uuid4().hex  # A pipe never gives the same twice.
    # Unlike the time of modification, that of the last change cannot be copied or set back.
    return status.st_ino, status.st_size, status.st_ctime_ns


def _stamp(key: str) -> str:
    kind, _, name = key.partition(":")
    states = [(path, _state_of(path)) for path in _files_behind(kind, os.fsencode(name))]
    return hashlib.sha256(repr(states).encode()).hexdigest()[:24]


def stamps_of(kind: Kind, names: Iterable[object]) -> Stamps:
    """Skips what is not a name, such as None or an input that is already loaded."""
    paths = (os.fsdecode(name) for name in names if name and isinstance(name, str | os.PathLike))
    return {key: _stamp(key) for key in (f"{kind}:{path}" for path in paths)}


def are_current(stamps: Mapping[str, str]) -> bool:
    return all(_stamp(key) == stamp for key, stamp in stamps.items())
