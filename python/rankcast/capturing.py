"""Workloads captured from a PyTorch script, with no GPU."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING

from . import _core
from ._options import native_options, takes_options
from ._programs import Command, stand_in_folder, words_of
from .errors import warn
from .inputs import ClusterLike, Workload, as_cluster
from .results import Record, Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import CaptureKeywords


class CaptureResult(Result):
    """What `capture` returns: the step as a `workload`, and the `classes` of its ranks."""

    workload: Workload
    classes: list[Record]


def _capture(command: list[str], options: dict[str, object]) -> _core.CaptureResult:
    return _core.capture(
        command, native_options(_core.CaptureOptions, **options), stand_in_folder()
    )


def _captured_workload(command: list[str], options: dict[str, object]) -> _core.WorkloadHandle:
    return _capture(command, options).workload


@takes_options(_core.CaptureOptions)
def capture(
    command: Command,
    cluster: ClusterLike = "dgx-h100",
    **options: Unpack[CaptureKeywords],
) -> CaptureResult:
    """Runs one rank's command, such as ["python", "train.py"], as `rankcast capture` does."""
    words = words_of(command)
    values = {**options, "cluster": as_cluster(cluster)}
    native = _capture(words, values)
    result = CaptureResult(native)
    if output := options.get("output"):  # A sweep's workers then need not run the script again.
        result.workload = Workload(os.fspath(output).removesuffix(".et"))
    else:
        recipe = partial(_captured_workload, words, values)
        result.workload = Workload.from_recipe(recipe, native.workload, result.to_json())
    warn(result.warnings)
    return result
