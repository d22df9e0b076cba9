"""The results file of a sweep: JSON Lines, with a header and then one finished point a line."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._fingerprints import fingerprint
from ._stamps import Stamps, are_current
from .errors import UnusableInputError

FORMAT = 1


@dataclass
class Outcome:
    """A point's row, and what it depends on besides the point's own options."""

    row: dict[str, Any] | None  # None: the stored row still holds.
    made: str = ""  # The fingerprint of what a workload function returned.
    files: Stamps = field(default_factory=dict)


class Journal:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        self._entries: dict[str, list[dict[str, Any]]] = {}
        # Points mostly share their files, so each set is written once.
        self._file_sets: dict[str, Stamps] = {}
        self._is_current: dict[str, bool] = {}
        try:
            stored = self._path.read_bytes() if self._path.exists() else b""
            if stored.strip():
                self._read(stored)
            else:
                self._append({"format": FORMAT, "command": "sweep"})
        except OSError as error:
            raise self._unusable(error.strerror or "", "check the path and permissions") from error

    def reusable_rows(self, key: str) -> dict[str, dict[str, Any]]:
        """The point's rows that succeeded and whose files are unchanged, by `Outcome.made`."""
        return {
            str(entry.get("made")): entry["row"]
            for entry in self._entries.get(key, ())
            if entry["row"].get("error", "") is None and self._holds(str(entry.get("files")))
        }

    def add(self, key: str, outcome: Outcome) -> None:
        files = fingerprint(outcome.files)
        entry = {"key": key, "made": outcome.made, "files": files, "row": outcome.row}
        self._append(entry if files in self._file_sets else {**entry, "stamps": outcome.files})
        self._file_sets[files] = outcome.files

    def _holds(self, files: str) -> bool:
        if files not in self._is_current:
            stamps = self._file_sets.get(files)
            self._is_current[files] = stamps is not None and are_current(stamps)
        return self._is_current[files]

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
        for entry in entries:
            if isinstance(entry.get("stamps"), dict):
                self._file_sets[str(entry.get("files"))] = entry["stamps"]
            if isinstance(entry.get("row"), dict):
                self._entries.setdefault(str(entry.get("key")), []).append(entry)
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
