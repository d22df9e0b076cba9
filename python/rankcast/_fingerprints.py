"""Digests that are equal, in any process, only for equal inputs."""

from __future__ import annotations

import functools
import hashlib
import inspect
import json
import os
import uuid
from collections.abc import Mapping
from pathlib import Path

from . import _core
from .inputs import Input


def _describe(value: object) -> object:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return {"map": _describe(list(value.items()))}
    if isinstance(value, list | tuple):
        return [_describe(item) for item in value]
    if isinstance(value, Input):
        return {"input": _describe(value.recipe()), "origin": value.origin()}
    if isinstance(value, functools.partial):
        return {"call": _describe([value.func, value.args, value.keywords])}
    if inspect.isfunction(value) and str(value.__module__).startswith("rankcast."):
        return {"function": [value.__module__, value.__qualname__]}
    if hasattr(value, "tolist"):
        return _describe(value.tolist())
    # Nothing is known of its state, so it equals nothing.
    return {"unknown": uuid.uuid4().hex}


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(_describe(value)).encode()).hexdigest()[:24]


@functools.cache
def build_fingerprint() -> str:
    """Of the code itself, since two builds with one version number may forecast differently."""
    digest = hashlib.sha256(Path(_core.__file__).read_bytes())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()
