"""What the functions that start a user's program have in common."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from .inputs import PathLike

Command = str | Sequence[PathLike]


def words_of(command: Command) -> list[str]:
    return shlex.split(command) if isinstance(command, str) else [os.fspath(w) for w in command]


def stand_in_folder() -> str:
    """Beside the package's own program, which in a build tree is behind a link."""
    return str((Path(__file__).parent / "bin").resolve().parent / "lib" / "rankcast")
