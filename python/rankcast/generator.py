"""Workloads made from a model's shape and its parallelism."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from . import _core
from ._options import native_options, takes_options
from .inputs import PathLike, Workload

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import TransformerKeywords


def _generate(**options: object) -> _core.WorkloadHandle:
    return _core.transformer(native_options(_core.TransformerOptions, **options))


@takes_options(_core.TransformerOptions)
def transformer(model: PathLike | None = None, **options: Unpack[TransformerKeywords]) -> Workload:
    """One training step on tp x cp x pp x dp ranks, as `rankcast gen transformer` makes it."""
    return Workload.from_recipe(partial(_generate, model=model, **dict(sorted(options.items()))))
