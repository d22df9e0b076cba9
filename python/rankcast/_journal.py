"""The results file of a sweep: JSON Lines, with a header and then one finished point a line."""

from __future__ import annotations

import functools
import glob
import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import _core
from .errors import UnusableInputError
from .inputs import Input

FORMAT = 1


def _file_stamps(name: str) -> list[tuple[str, int, int]]:
    """Of the files that a path, prefix or folder may stand for, so that an edit is noticed."""
    pattern = glob.escape(name)
    paths = [name, *glob.glob(pattern + ".[0-9]*"), *glob.glob(pattern + "/*")] if name else []
    stats = [(path, os.stat(path)) for path in sorted(paths) if os.path.isfile(path)]
    return [(path, stat.st_size, stat.st_mtime_ns) for path, stat in stats]


def _describe(value: object) -> object:
    """A JSON value that is the same in any process that is given the same input."""
    if isinstance(value, str | os.PathLike):
        return [os.fspath(value), _file_stamps(os.fspath(value))]
    if isinstance(value, Mapping):
        return {str(key): _describe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_describe(item) for item in value]
    if isinstance(value, functools.partial):
        return _describe([value.func, value.args, value.keywords])
    if isinstance(value, Input):
        return _describe(value.recipe())
    if isinstance(value, bytes):
        return value.hex()
    if code := getattr(value, "__code__", None):
        constants = [item for item in code.co_consts if isinstance(item, str | int | float)]
        captured = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
        plain = [item for item in captured if not callable(item)]
        return _describe([code.co_name, code.co_code, code.co_names, constants, plain])
    return getattr(value, "__qualname__", None) or repr(value)


def key_of(point: Mapping[str, object]) -> str:
    text = json.dumps([_core.version(), _describe(point)], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


class Journal:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        self.rows: dict[str, dict[str, Any]] = {}
        try:
            stored = self._path.read_bytes() if self._path.exists() else b""
            if stored.strip():
                self._read(stored)
            else:
                self._append({"format": FORMAT, "command": "sweep"})
        except OSError as error:
            raise self._unusable(error.strerror or "", "check the path and permissions") from error

    def add(self, key: str, row: Mapping[str, Any]) -> None:
        self._append({"key": key, "row": row})

    def _append(self, entry: Mapping[str, Any]) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry, default=str) + "\n")

    def _unusable(self, problem: str, remedy: str) -> UnusableInputError:
        return UnusableInputError(f"{self._path}: {problem}\n  fix: {remedy}")

    def _read(self, stored: bytes) -> None:
        header, *entries = [_parsed(line) for line in stored.splitlines() if line.strip()]
        if header.get("command") != "sweep":
            raise self._unusable("this is not the results file of a sweep", "name another file")
        if header.get("format") != FORMAT:
            problem = f"its format is {header.get('format')!r}, and this version reads {FORMAT}"
            raise self._unusable(problem, "upgrade Rankcast, or name another file")
        self.rows = {
            str(entry.get("key")): entry["row"]
            for entry in entries
            if isinstance(entry.get("row"), dict)
        }
        if not stored.endswith(b"\n"):
            with self._path.open("ab") as file:
                file.write(b"\n")


def _parsed(line: bytes) -> dict[str, Any]:
    """Empty for a line that an interruption cut short; its point then runs again."""
    try:
        entry = json.loads(line)
    except ValueError:
        return {}
    return entry if isinstance(entry, dict) else {}
