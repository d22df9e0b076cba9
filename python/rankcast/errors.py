"""Exceptions and warnings. Their messages are those that the program prints."""

import warnings
from collections.abc import Iterable


class Error(Exception):
    """Bad input. The message names the file, the place in it, the value and the remedy."""


class WrongInputError(Error):
    """The input was read and is wrong: a deadlock, a mismatch between ranks, an incorrect plan."""


class UnusableInputError(Error, ValueError):
    """An argument or a file cannot be used."""


class RankcastWarning(UserWarning):
    """Something that you should know about a result. It is also in the result's `warnings`."""


def warn(messages: Iterable[str]) -> None:
    """Warns at the line that called the caller of this function."""
    for message in messages:
        warnings.warn(message, RankcastWarning, stacklevel=3)
