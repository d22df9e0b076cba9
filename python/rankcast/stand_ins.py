"""Standing in for NCCL and for ASTRA-sim."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from . import _core
from ._options import native_options, split_off, takes_options
from ._programs import Command, stand_in_folder, words_of
from .errors import WrongInputError, warn
from .inputs import ClusterLike, PathLike, ProgressCallback, as_cluster
from .plans import plan_handles
from .results import RunResult

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import AstraKeywords, ExecKeywords


@takes_options(_core.ExecOptions)
def exec(
    command: Command, cluster: ClusterLike = "dgx-h100", **options: Unpack[ExecKeywords]
) -> RunResult:
    """Runs an NCCL program on simulated GPUs. A program that fails raises WrongInputError."""
    values = {
        **options,
        "cluster": as_cluster(cluster),
        "plans": plan_handles(options.get("plans")),
    }
    words = words_of(command)
    done = _core.exec(words, native_options(_core.ExecOptions, **values), stand_in_folder())
    if done.forecast is None:
        problem = f"{words[0]}: it failed with status {done.status}, so there is no forecast"
        raise WrongInputError(f"{problem}\n  fix: see the program's own output")
    result = RunResult(done.forecast)
    warn(result.warnings)
    return result


@takes_options(_core.AstraOptions, _core.WorkloadOptions)
def astra(
    workload_configuration: PathLike,
    system_configuration: PathLike,
    network_configuration: PathLike,
    *,
    progress: ProgressCallback | None = None,
    **options: Unpack[AstraKeywords],
) -> RunResult:
    """Simulates by ASTRA-sim's rules. The result prints as ASTRA-sim's output."""
    reading, values = split_off(_core.WorkloadOptions, options)
    values.update(
        system_configuration=system_configuration, plans=plan_handles(options.get("plans"))
    )
    values.update(network_configuration=as_cluster(network_configuration))
    native = _core.astra(
        os.fspath(workload_configuration),
        native_options(_core.WorkloadOptions, **reading),
        native_options(_core.AstraOptions, **values),
        progress,
    )
    result = RunResult(native)
    warn(result.warnings)
    return result
