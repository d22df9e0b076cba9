"""Finds the line of the user's program that a call came from."""

import os
import sys
import warnings
from typing import NoReturn

from ..errors import Error, RankcastWarning, WrongInputError

_PACKAGE = os.path.dirname(__file__) + os.sep


def caller() -> str:
    """As "ring.py:12"."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def fail(problem: str, remedy: str, kind: type[Error] = WrongInputError) -> NoReturn:
    raise kind(f"{caller()}: {problem}\n  fix: {remedy}")


def warn(message: str) -> None:
    """Warns at the user's call."""
    file, _, line = caller().rpartition(":")
    warnings.warn_explicit(message, RankcastWarning, file, int(line))
