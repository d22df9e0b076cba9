"""Forecasts. Each keyword is the program's flag of the same name; see docs/commands.md."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from . import _core
from .errors import UnusableInputError, warn
from .inputs import ClusterLike, PathLike, ProgressCallback, Workload, as_cluster, assign, bytes_of
from .plans import PlansLike, plan_handles
from .results import BenchResult, Result, RunResult


def _names(value: str | Sequence[str] | None) -> list[str] | None:
    return [value] if isinstance(value, str) else None if value is None else list(value)


def _report_of(workload: _core.WorkloadHandle, options: _core.RunOptions) -> str:
    """Runs again with the recorder on, so that only a result that is shown pays for a report."""
    assign(options, keep_report=True, log="", timeline="", report="")
    return _core.run(workload, options, None).report_html()


def run(
    workload: Workload | PathLike,
    cluster: ClusterLike = "dgx-h100",
    *,
    plans: PlansLike | None = None,
    algorithm: str | None = None,
    system: PathLike | None = None,
    remote_memory: PathLike | None = None,
    network_model: str = "flow",
    compute: str | None = None,
    compute_scale: float = 1,
    replay: bool = False,
    comm_scale: float = 1,
    groups: PathLike | None = None,
    ranks: int | None = None,
    time_unit: str | None = None,
    report: PathLike | None = None,
    timeline: PathLike | None = None,
    log: PathLike | None = None,
    events: str | None = None,
    event_ranks: str | None = None,
    event_window: str | None = None,
    free_network: str | None = None,
    engine: str = "fast",
    disable_fast_paths: str | Sequence[str] | None = None,
    progress: ProgressCallback | None = None,
) -> RunResult:
    """Forecasts a workload on a cluster. `progress` receives the fraction done and a note."""
    if not isinstance(workload, Workload):
        workload = Workload(workload, groups=groups, ranks=ranks, time_unit=time_unit)
    elif (groups, ranks, time_unit) != (None, None, None):
        problem = "groups, ranks and time_unit apply when a workload is read"
        raise UnusableInputError(f"{problem}\n  fix: pass them to Workload(), or pass a path")
    options = _core.RunOptions()
    assign(options, cluster=as_cluster(cluster), plans=plan_handles(plans), system=system)
    assign(options, algorithm=algorithm, remote_memory=remote_memory, network_model=network_model)
    assign(options, compute=compute, compute_scale=compute_scale)
    assign(options, replay=replay, comm_scale=comm_scale, free_network=free_network)
    assign(options, report=report, timeline=timeline, log=log)
    assign(options, events=events, event_ranks=event_ranks, event_window=event_window)
    assign(options, engine=engine, disabled_fast_paths=_names(disable_fast_paths))
    native = _core.run(workload.handle, options, progress)
    result = RunResult(native, partial(_report_of, workload.handle, options))
    warn(result.warnings)
    return result


def bench(
    collective: str,
    cluster: ClusterLike = "dgx-h100",
    *,
    min_bytes: int | str = "32M",
    max_bytes: int | str | None = None,
    step_factor: float = 2,
    ranks: int | None = None,
    root: int = 0,
    plans: PlansLike | None = None,
    algorithms: str | Sequence[str] | None = None,
    system: PathLike | None = None,
    network_model: str = "flow",
    engine: str = "fast",
    disable_fast_paths: str | Sequence[str] | None = None,
    progress: ProgressCallback | None = None,
) -> BenchResult:
    """Times one collective with each plan and algorithm, at each size of the whole buffer."""
    options = _core.BenchOptions()
    assign(options, cluster=as_cluster(cluster), system=system)
    assign(options, plans=plan_handles(plans, collective))
    assign(options, min_bytes=bytes_of(min_bytes, "min_bytes"), step_factor=step_factor)
    assign(options, max_bytes=bytes_of(max_bytes, "max_bytes"))
    assign(options, ranks=ranks, root=root, algorithms=_names(algorithms))
    assign(options, network_model=network_model, engine=engine)
    assign(options, disabled_fast_paths=_names(disable_fast_paths))
    native = _core.bench(collective, options, progress)
    result = BenchResult(native, native.report_html)
    warn(result.warnings)
    return result


def diff(before: RunResult, after: RunResult) -> Result:
    """What changed between two runs, and which collectives, ranks and links account for it."""
    if before.native is None or after.native is None:
        problem = "a result that was pickled cannot be compared"
        raise UnusableInputError(f"{problem}\n  fix: save both with to_json(); use `rankcast diff`")
    return Result(_core.diff(before.native, after.native))
