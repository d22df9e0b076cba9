"""The fastest layouts of a model on some GPUs; see docs/search.md."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from typing import TYPE_CHECKING, Any

from . import _core
from ._options import native_options, takes_options
from .errors import Error, warn
from .inputs import ClusterLike, PathLike, ProgressCallback, as_cluster
from .plans import plan_handles
from .results import Record, Result, to_frame
from .sweeps import DaskClient, as_executor

if TYPE_CHECKING:
    import pandas
    from typing_extensions import Unpack

    from ._keywords import SearchKeywords


class SearchResult(Result):
    """What `search` returns. Each of `rows` has flags, finish_ns, memory_bytes, tp, pp, ..."""

    rows: list[Record]

    def best(self) -> Record:
        """The fastest layout that fits."""
        if not self.rows:
            raise Error("\n".join(self.warnings))
        return self.rows[0]

    def to_pandas(self) -> pandas.DataFrame:
        """One row for each layout, the best first."""
        return to_frame(self.rows)


def _native(values: Mapping[str, Any]) -> _core.SearchOptions:
    plans = plan_handles(values.get("plans"))
    return native_options(_core.SearchOptions, **{**values, "plans": plans})


def _time_trial(values: Mapping[str, Any], cluster: int, flags: list[str]) -> float:
    return _core.time_trial(_native(values), cluster, flags)


def _simulate_on(
    executor: Executor, searcher: _core.LayoutSearch, values: Mapping[str, Any], workers: int
) -> None:
    running: dict[Future[float], _core.LayoutTrial] = {}
    try:
        while True:
            for trial in searcher.next(workers - len(running)):
                running[executor.submit(_time_trial, values, trial.cluster, trial.flags)] = trial
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                trial = running.pop(future)
                try:
                    searcher.record(trial, future.result())
                except Error as error:
                    searcher.record_failure(trial, str(error))
    finally:
        for future in running:
            future.cancel()


@takes_options(_core.SearchOptions)
def search(
    model: PathLike | None = None,
    cluster: ClusterLike | Sequence[ClusterLike] | None = None,
    *,
    executor: Executor | DaskClient | None = None,
    workers: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[SearchKeywords],
) -> SearchResult:
    """The fastest layouts that fit. It needs `gpus` and `global_batch`.

    cluster: one, or a list to compare.
    executor: a `concurrent.futures` executor or a Dask client, in place of this machine's cores.
    workers: how many simulations the executor is given at once; the default is its number of
    threads for Dask, and otherwise that of this machine's cores.
    progress: receives the fraction done and a note.
    """
    values: dict[str, Any] = {**options, "model": model}
    if cluster is not None:
        several = isinstance(cluster, Sequence) and not isinstance(cluster, str)
        clusters: Any = cluster if several else [cluster]
        values["clusters"] = [as_cluster(one).spec for one in clusters]
    searcher = _core.start_search(_native(values), progress)
    if executor is None:
        searcher.simulate_rest()
    else:
        threads = sum(executor.nthreads().values()) if hasattr(executor, "nthreads") else 0
        at_once = max(1, workers or threads or len(os.sched_getaffinity(0)))
        _simulate_on(as_executor(executor), searcher, values, at_once)
    native = searcher.finish()
    result = SearchResult(native, native.report_html)
    warn(result.warnings)
    return result
