"""New plans, made for one cluster."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from . import _core
from ._options import native_options, takes_options
from ._stamps import stamps_of
from .errors import warn
from .inputs import ClusterLike, ProgressCallback, as_cluster
from .plans import Plan
from .results import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import SynthesizeKeywords


class SynthesisResult(Result):
    """What `synthesize` returns: a proved `plan`, its simulated time and a bound on any plan's."""

    plan: Plan
    time_us: float
    lower_bound_us: float
    algbw_gb_s: float


def _synthesize(
    collective: str, options: dict[str, object], progress: ProgressCallback | None = None
) -> _core.SynthesisResult:
    return _core.synthesize(collective, native_options(_core.SynthesisOptions, **options), progress)


def _synthesized_plan(collective: str, options: dict[str, object]) -> _core.PlanHandle:
    return _synthesize(collective, options).plan


@takes_options(_core.SynthesisOptions)
def synthesize(
    collective: str,
    cluster: ClusterLike | None = None,
    *,
    progress: ProgressCallback | None = None,
    **options: Unpack[SynthesizeKeywords],
) -> SynthesisResult:
    """Makes a plan for one collective on one cluster, as `rankcast plan synth` does.

    `method` is "greedy", "forest" or "sketch". The default tries those that apply and the built-in
    algorithms, and keeps the fastest.
    """
    values = {**options, "cluster": None if cluster is None else as_cluster(cluster)}
    files = stamps_of("file", [options.get("sketch"), options.get("taccl_topology")])
    native = _synthesize(collective, values, progress)
    result = SynthesisResult(native)
    # A solver that runs out of time may return another plan for the same options.
    origin = [files, result.time_us, _core.describe_plan(native.plan, None).json()]
    recipe = partial(_synthesized_plan, collective, values)
    result.plan = Plan.from_recipe(recipe, native.plan, origin)
    warn(result.warnings)
    return result
