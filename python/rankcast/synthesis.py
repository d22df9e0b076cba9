"""New plans, made for one cluster."""

from __future__ import annotations

from functools import partial

from . import _core
from ._stamps import stamps_of
from .errors import warn
from .inputs import ClusterLike, PathLike, ProgressCallback, as_cluster, assign, bytes_of
from .plans import Plan
from .results import Result


class SynthesisResult(Result):
    """What `synthesize` returns: a proved `plan`, its simulated time and a bound on any plan's."""

    plan: Plan
    time_us: float
    lower_bound_us: float
    algbw_gb_s: float


def _synthesize(
    collective: str, options: dict[str, object], progress: ProgressCallback | None = None
) -> _core.SynthesisResult:
    return _core.synthesize(collective, assign(_core.SynthesisOptions(), **options), progress)


def _synthesized_plan(collective: str, options: dict[str, object]) -> _core.PlanHandle:
    return _synthesize(collective, options).plan


def synthesize(
    collective: str,
    cluster: ClusterLike | None = None,
    *,
    method: str | None = None,
    size: int | str | None = None,
    chunks: int | None = None,
    ranks: int | None = None,
    root: int = 0,
    seed: int = 0,
    taccl_topology: PathLike | None = None,
    sketch: PathLike | None = None,
    time_limit_s: float | None = None,
    pin_routes: bool = True,
    messages_only: bool = False,
    progress: ProgressCallback | None = None,
) -> SynthesisResult:
    """Makes a plan for one collective on one cluster, as `rankcast plan synth` does.

    `method` is "greedy", "forest" or "sketch". The default tries those that apply and the built-in
    algorithms, and keeps the fastest.
    """
    options = {**locals(), "bytes": bytes_of(size, "size")}
    del options["collective"], options["size"], options["progress"]
    options["cluster"] = None if cluster is None else as_cluster(cluster)
    files = stamps_of("file", [sketch, taccl_topology])
    native = _synthesize(collective, options, progress)
    result = SynthesisResult(native)
    # A solver that runs out of time may return another plan for the same options.
    origin = [files, result.time_us, _core.describe_plan(native.plan, None).json()]
    recipe = partial(_synthesized_plan, collective, options)
    result.plan = Plan.from_recipe(recipe, native.plan, origin)
    warn(result.warnings)
    return result
