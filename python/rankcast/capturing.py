"""Workloads captured from a PyTorch script, with no GPU."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from . import _core
from ._options import native_options, takes_options
from .errors import warn
from .inputs import ClusterLike, PathLike, Workload, as_cluster
from .results import Record, Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import CaptureKeywords


class CaptureResult(Result):
    """What `capture` returns: the step as a `workload`, and the `classes` of its ranks."""

    workload: Workload
    classes: list[Record]


def _capture(command: list[str], options: dict[str, object]) -> _core.CaptureResult:
    stand_ins = (Path(__file__).parent / "bin").resolve().parent / "lib" / "rankcast"
    return _core.capture(command, native_options(_core.CaptureOptions, **options), str(stand_ins))


def _captured_workload(command: list[str], options: dict[str, object]) -> _core.WorkloadHandle:
    return _capture(command, options).workload


@takes_options(_core.CaptureOptions)
def capture(
    command: str | Sequence[PathLike],
    cluster: ClusterLike = "dgx-h100",
    **options: Unpack[CaptureKeywords],
) -> CaptureResult:
    """Runs one rank's command, such as ["python", "train.py"], as `rankcast capture` does."""
    words = shlex.split(command) if isinstance(command, str) else [os.fspath(w) for w in command]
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
