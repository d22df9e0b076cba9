"""Checking and converting files, without simulating."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from . import _core
from ._options import native_options, split_off, takes_options
from .errors import warn
from .inputs import ClusterLike, PathLike, as_cluster
from .plans import plan_handles
from .results import Record, Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import CheckKeywords, ConvertKeywords


class CheckResult(Result):
    """What `check` returns."""

    ok: bool
    problems: list[str]
    traffic: list[Record]


@takes_options(_core.CheckOptions, _core.WorkloadOptions)
def check(
    workload: PathLike, cluster: ClusterLike = "dgx-h100", **options: Unpack[CheckKeywords]
) -> CheckResult:
    """Describes a workload. What would stop `run` is listed in `problems`, and not raised."""
    reading, running = split_off(_core.WorkloadOptions, options)
    running.update(cluster=as_cluster(cluster), plans=plan_handles(options.get("plans")))
    native = _core.check(
        os.fspath(workload),
        native_options(_core.WorkloadOptions, **reading),
        native_options(_core.CheckOptions, **running),
    )
    return CheckResult(native)


@takes_options(_core.WorkloadOptions)
def convert(workload: PathLike, output: PathLike, **options: Unpack[ConvertKeywords]) -> None:
    """Writes a workload, with all its attributes, as one .json file or as Chakra's .et files."""
    reading = native_options(_core.WorkloadOptions, **options)
    warn(_core.convert(os.fspath(workload), os.fspath(output), reading))


def timeline(log: PathLike, output: PathLike) -> None:
    """Makes a .json or .pftrace timeline from a run's log, or from ASTRA-sim's log.log."""
    warn(_core.log_to_timeline(os.fspath(log), os.fspath(output)))
