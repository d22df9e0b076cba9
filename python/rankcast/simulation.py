"""Forecasts. Each keyword is the program's flag of the same name; see docs/commands.md."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _core
from ._options import native_options, split_off, takes_options
from .errors import UnusableInputError, warn
from .inputs import ClusterLike, PathLike, ProgressCallback, Workload, as_cluster
from .jobs import Job
from .plans import plan_handles
from .results import BenchResult, Result, RunResult

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import BenchKeywords, RunKeywords


def _read(
    subject: Workload | PathLike | Sequence[Job], reading: dict[str, Any], seed: int
) -> _core.WorkloadHandle | _core.JobSet:
    if isinstance(subject, str | os.PathLike):
        if not _core.is_jobs_file(os.fspath(subject)):
            return Workload(subject, **reading).handle
        return _core.load_jobs(os.fspath(subject), native_options(_core.WorkloadOptions, **reading))
    if given := [name for name, value in reading.items() if value is not None]:
        problem = f"{', '.join(given)}: such options apply when a workload is read"
        raise UnusableInputError(f"{problem}\n  fix: pass them to Workload(), or pass a path")
    if isinstance(subject, Workload):
        return subject.handle
    return _core.JobSet([job.native() for job in subject], seed)


@takes_options(_core.RunOptions, _core.WorkloadOptions)
def run(
    workload: Workload | PathLike | Sequence[Job],
    cluster: ClusterLike = "",
    *,
    placement_seed: int = 0,
    progress: ProgressCallback | None = None,
    **options: Unpack[RunKeywords],
) -> RunResult:
    """Forecasts a workload on a cluster. `progress` receives the fraction done and a note.

    The default cluster has the GPU that a profile was recorded on, and is otherwise dgx-h100.
    A jobs file, or a list of `Job`, runs several workloads together and fills the result's `jobs`.
    `placement_seed` is for such a list what `seed` is in a jobs file.
    """
    reading, running = split_off(_core.WorkloadOptions, options)
    subject = _read(workload, reading, placement_seed)
    running.update(cluster=as_cluster(cluster), plans=plan_handles(options.get("plans")))
    native_run = native_options(_core.RunOptions, **running)
    # It runs again to draw, so that only a result that is shown pays for a report.
    if isinstance(subject, _core.JobSet):
        native = _core.run_jobs(subject, native_run, progress)
        result = RunResult(native, partial(_core.jobs_report, subject, native_run))
    else:
        native = _core.run(subject, native_run, progress)
        result = RunResult(native, partial(_core.run_report, subject, native_run))
    warn(result.warnings)
    return result


@takes_options(_core.BenchOptions)
def bench(
    collective: str,
    cluster: ClusterLike = "dgx-h100",
    *,
    progress: ProgressCallback | None = None,
    **options: Unpack[BenchKeywords],
) -> BenchResult:
    """Times one collective with each plan and algorithm, at each size of the whole buffer."""
    plans = plan_handles(options.get("plans"), collective)
    values = {**options, "cluster": as_cluster(cluster), "plans": plans}
    native = _core.bench(collective, native_options(_core.BenchOptions, **values), progress)
    result = BenchResult(native, native.report_html)
    warn(result.warnings)
    return result


def diff(before: RunResult, after: RunResult) -> Result:
    """What changed between two runs, and which collectives, ranks and links account for it."""
    if before.native is None or after.native is None:
        problem = "a result that was pickled cannot be compared"
        raise UnusableInputError(f"{problem}\n  fix: save both with to_json(); use `rankcast diff`")
    return Result(_core.diff(before.native, after.native))
