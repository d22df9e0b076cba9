"""Keywords that the library's option tables declare, as they declare the program's flags."""

from __future__ import annotations

import difflib
import functools
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from . import _core
from .errors import UnusableInputError

Native = TypeVar("Native", bound="_core._Options")
Function = TypeVar("Function", bound=Callable[..., Any])


class Keyword(NamedTuple):
    name: str
    annotation: str
    help: str


def keywords_of(table: type[_core._Options]) -> dict[str, Keyword]:
    return _described(table.__name__)


@functools.cache
def _described(name: str) -> dict[str, Keyword]:
    return {row[0]: Keyword(*row) for row in getattr(_core, name).describe()}


def takes_options(*tables: type[_core._Options]) -> Callable[[Function], Function]:
    """Shows the keywords of these tables in a function's signature and help, in place of `**`."""

    def declare(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        every = (keyword for table in tables for keyword in keywords_of(table).values())
        keywords = [keyword for keyword in every if keyword.name not in signature.parameters]
        kind = inspect.Parameter.KEYWORD_ONLY
        added = [
            inspect.Parameter(k.name, kind, default=None, annotation=k.annotation) for k in keywords
        ]
        lines = "".join(f"\n{keyword.name}: {keyword.help}" for keyword in keywords)
        function.__doc__ = f"{inspect.getdoc(function) or ''}\n{lines}"
        vars(function).update(__signature__=signature.replace(parameters=own + added))
        vars(function).update(option_keywords=keywords)
        return function

    return declare


def _items(keyword: Keyword, value: Any) -> list[object]:
    """Handles, or words as a user would type them."""
    if keyword.annotation == "PlansLike":
        return list(value)
    if keyword.annotation == "ClusterLike":
        return [value.handle]
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    if several and "Sequence" not in keyword.annotation:
        problem = f"{keyword.name}: {value!r} has the wrong type"
        raise UnusableInputError(f"{problem}\n  fix: give one {keyword.annotation}")
    words = value if several else [value]
    return [os.fsencode(w if isinstance(w, os.PathLike | bytes) else str(w)) for w in words]


def native_options(table: type[Native], /, **values: object) -> Native:
    """A filled options object. None leaves an option at its default."""
    keywords = keywords_of(table)
    for name in values.keys() - keywords.keys():
        nearest = "".join(
            f"; did you mean {n!r}?" for n in difflib.get_close_matches(name, keywords, 1)
        )
        raise TypeError(f"unexpected keyword argument {name!r}{nearest}")
    native = table()
    native.set({name: _items(keywords[name], v) for name, v in values.items() if v is not None})
    return native


def split_off(
    table: type[_core._Options], values: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values that `table` declares, and the others."""
    inside = {name: value for name, value in values.items() if name in keywords_of(table)}
    return inside, {name: value for name, value in values.items() if name not in inside}
