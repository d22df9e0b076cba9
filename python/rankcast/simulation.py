"""Forecasts. Each keyword is the program's flag of the same name; see docs/commands.md."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from . import _core
from ._options import native_options, split_off, takes_options
from .errors import UnusableInputError, warn
from .inputs import ClusterLike, PathLike, ProgressCallback, Workload, as_cluster
from .plans import plan_handles
from .results import BenchResult, Result, RunResult

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import BenchKeywords, RunKeywords


@takes_options(_core.RunOptions, _core.WorkloadOptions)
def run(
    workload: Workload | PathLike,
    cluster: ClusterLike = "",
    *,
    progress: ProgressCallback | None = None,
    **options: Unpack[RunKeywords],
) -> RunResult:
    """Forecasts a workload on a cluster. `progress` receives the fraction done and a note.

    The default cluster has the GPU that a profile was recorded on, and is otherwise dgx-h100.
    """
    reading, running = split_off(_core.WorkloadOptions, options)
    if not isinstance(workload, Workload):
        workload = Workload(workload, **reading)
    elif given := [name for name, value in reading.items() if value is not None]:
        problem = f"{', '.join(given)}: such options apply when a workload is read"
        raise UnusableInputError(f"{problem}\n  fix: pass them to Workload(), or pass a path")
    running.update(cluster=as_cluster(cluster), plans=plan_handles(options.get("plans")))
    native_run = native_options(_core.RunOptions, **running)
    native = _core.run(workload.handle, native_run, progress)
    # It runs again to draw, so that only a result that is shown pays for a report.
    result = RunResult(native, partial(_core.run_report, workload.handle, native_run))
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
