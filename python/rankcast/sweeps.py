"""Runs every combination of some options, on local processes or on a cluster."""

from __future__ import annotations

import contextlib
import difflib
import functools
import inspect
import itertools
import os
import statistics
import warnings
from collections.abc import Callable, Container, Iterable, Mapping
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any, Protocol

from . import _workers
from ._fingerprints import build_fingerprint, fingerprint
from ._journal import Journal, Outcome
from ._stamps import Stamps, stamps_of
from .errors import Error, RankcastWarning, UnusableInputError
from .inputs import Input, PathLike, as_cluster
from .results import Record, RunResult, to_frame
from .simulation import run

if TYPE_CHECKING:
    import pandas

RUN_OPTIONS = frozenset(inspect.signature(run).parameters) - {"progress"}
OUTPUT_OPTIONS = ("report", "timeline", "log")


class DaskClient(Protocol):
    def get_executor(self, **options: Any) -> Any: ...


def as_executor(executor: Executor | DaskClient) -> Executor:
    plain: Executor = (
        executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor
    )
    return plain


def _fits(row: Record) -> bool:
    return not row.get("capacity_bytes") or row.memory_bytes <= row.capacity_bytes


class SweepResult(list[Record]):
    """One row for each combination, in the order of the lists. The last list varies fastest."""

    def to_pandas(self) -> pandas.DataFrame:
        return to_frame(self)

    def best(self, column: str = "finish_ns") -> Record:
        """The row with the least value in a column, among those that finished and fit in memory."""
        finished = [row for row in self if row.error is None]
        if not finished:
            raise Error("no point of the sweep finished" + (f": {self[0].error}" if self else ""))
        fitting = [row for row in finished if _fits(row)]
        if not fitting:
            least = min(row.memory_bytes for row in finished) / 2**30
            problem = f"no step of the sweep fits in memory; the smallest needs {least:.1f} GiB"
            raise Error(f"{problem}\n  fix: rankcast.search() finds layouts that fit")
        return min(fitting, key=lambda row: row[column])

    def _repr_html_(self) -> str | None:
        with contextlib.suppress(ImportError):
            return str(self.to_pandas().to_html(max_rows=60))
        return None


def _label(value: object) -> object:
    if isinstance(value, Input):
        return value.name
    if isinstance(value, list | tuple):
        return ", ".join(str(_label(item)) for item in value)
    if isinstance(value, functools.partial):
        arguments = [*value.args, *(f"{key}={item}" for key, item in value.keywords.items())]
        return f"{_label(value.func)}({', '.join(map(str, arguments))})"
    if value is None or isinstance(value, str | int | float):
        return value
    return getattr(value, "__name__", None) or str(value)


def _choices(axis: Any) -> list[tuple[object, object]]:
    """(label, value) pairs."""
    if isinstance(axis, Mapping):
        return list(axis.items())
    if hasattr(axis, "tolist"):
        axis = axis.tolist()
    values = list(axis) if isinstance(axis, Iterable) and not isinstance(axis, str) else [axis]
    return [(_label(value), value) for value in values]


def _check_names(choices: Mapping[str, list[tuple[object, object]]]) -> None:
    if all(callable(value) for _, value in choices["workload"]):
        return
    for name in choices.keys() - RUN_OPTIONS:
        nearest = difflib.get_close_matches(name, RUN_OPTIONS, n=1)
        remedy = f"did you mean {nearest[0]!r}?" if nearest else "pass a function as the workload"
        raise UnusableInputError(f"sweep: run has no option {name!r}\n  fix: {remedy}")


def _figures(result: RunResult) -> dict[str, Any]:
    figures = {"finish_ns": result.finish_ns, "gpus": result.gpus}
    for column in ("compute_ns", "exposed_comm_ns", "other_ns"):
        figures[column] = statistics.fmean(rank[column] for rank in result.ranks)
    figures.update(getattr(result, "training", {}))
    return {**figures, "warnings": result.warnings, "error": None}


def _failure(error: BaseException) -> dict[str, Any]:
    message = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
    return {"finish_ns": None, "warnings": [], "error": message}


def _key_of(point: Mapping[str, Any]) -> str:
    """A workload function is known by what it returns, since its code may depend on anything."""
    options = {
        name: value if name in RUN_OPTIONS else _label(value)
        for name, value in point.items()
        if not (name == "workload" and callable(value))
    }
    return fingerprint([build_fingerprint(), sorted(options.items())])


def _stamps_of_inputs(options: Mapping[str, Any]) -> Stamps:
    plans = options.get("plans")
    return (
        stamps_of("workload", [options["workload"]])
        | stamps_of("cluster", [as_cluster(options.get("cluster") or "").spec])
        | stamps_of("plans", plans if isinstance(plans, list | tuple) else [plans])
        | stamps_of("file", map(options.get, ("groups", "system", "remote_memory")))
    )


def _evaluate(point: Mapping[str, Any], stored: Container[str]) -> Outcome:
    """`stored` has the fingerprints of the made workloads that need no run."""
    options = {name: value for name, value in point.items() if name in RUN_OPTIONS}
    made = ""
    try:
        if callable(make := options["workload"]):
            options["workload"] = make(**{key: point[key] for key in point.keys() - RUN_OPTIONS})
            if (made := fingerprint(options["workload"])) in stored:
                return Outcome(None, made)
        files = _stamps_of_inputs(options)
        result = run(**options)
        # Only the result tells which plans a system file or a trace's nodes name.
        named = (plan["source"] for plan in [*result.plans, *result.unused_plans])
        written = stamps_of("file", map(options.get, OUTPUT_OPTIONS))
        return Outcome(_figures(result), made, stamps_of("plans", named) | files | written)
    except Exception as error:
        return Outcome(_failure(error))


def _evaluate_quietly(point: Mapping[str, Any], stored: Container[str]) -> Outcome:
    """For a process of its own: the filter is global, and the row already holds the warnings."""
    warnings.simplefilter("ignore", RankcastWarning)
    return _evaluate(point, stored)


def _outcomes(
    points: Mapping[int, tuple[Mapping[str, Any], Container[str]]],
    executor: Executor | DaskClient | None,
    workers: int | None,
) -> _workers.Outcomes:
    evaluate = _evaluate_quietly if executor is None else _evaluate
    tasks = {index: functools.partial(evaluate, *work) for index, work in points.items()}
    if executor is None:
        return _workers.on_local_processes(tasks, max(1, workers or len(os.sched_getaffinity(0))))
    return _workers.on_executor(tasks, as_executor(executor))


def sweep(
    workload: object,
    *,
    where: Callable[[Record], bool] | None = None,
    results: PathLike | None = None,
    executor: Executor | DaskClient | None = None,
    workers: int | None = None,
    progress: bool | None = None,
    **options: object,
) -> SweepResult:
    """Calls `run` for each combination of `workload` and `options`.

    Each of those is one value, a list of values, or a dict from labels to values. A workload may
    be a function, such as `transformer`, which receives the options that `run` does not take.
    A point that fails becomes a row with its `error`.

    where: keeps the combinations for which it returns true.
    results: a file that records each finished point, from which an interrupted sweep resumes.
    executor: a `concurrent.futures` executor or a Dask client, in place of local processes.
    workers: the number of local processes; the default is one for each core.
    progress: whether to draw a bar; the default is on a terminal and in a notebook.
    """
    from tqdm.auto import tqdm

    choices = {name: _choices(axis) for name, axis in {"workload": workload, **options}.items()}
    _check_names(choices)
    labels, points = [], []
    for combination in itertools.product(*choices.values()):
        point = Record(zip(choices, (value for _, value in combination), strict=True))
        if where is None or where(point):
            points.append(point)
            labels.append(dict(zip(choices, (label for label, _ in combination), strict=True)))

    journal = Journal(results) if results is not None else None
    keys = [_key_of(point) for point in points] if journal else []
    stored = [journal.reusable_rows(keys[i]) if journal else {} for i in range(len(points))]
    rows = {i: own[""] for i, own in enumerate(stored) if "" in own}
    pending = {i: (point, set(stored[i])) for i, point in enumerate(points) if i not in rows}
    hidden = None if progress is None else not progress
    with (
        tqdm(total=len(points), initial=len(rows), unit="run", disable=hidden) as bar,
        contextlib.closing(_outcomes(pending, executor, workers)) as outcomes,
    ):
        for index, answer in outcomes:
            outcome = answer if isinstance(answer, Outcome) else Outcome(_failure(answer))
            if outcome.row is None:
                rows[index] = stored[index][outcome.made]
            else:
                rows[index] = outcome.row = {**labels[index], **outcome.row, **labels[index]}
                if journal:
                    journal.add(keys[index], outcome)
            bar.update()
    return SweepResult(Record({**rows[i], **labels[i]}) for i in range(len(points)))
