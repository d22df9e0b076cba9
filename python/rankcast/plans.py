"""Collective plans: loading, proving and saving."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import partial

from . import _core
from ._options import native_options
from ._stamps import stamps_of
from .errors import warn
from .inputs import ClusterLike, PathLike, RankedInput, as_cluster, bytes_of
from .results import Result, framed


def _load_plan(path: str, **options: object) -> _core.PlanHandle:
    return _core.load_plan(path, native_options(_core.PlanOptions, **options))


def _builtin_plan(collective: str, **options: object) -> _core.PlanHandle:
    return _core.builtin_plan(collective, native_options(_core.BuiltinPlanOptions, **options))


class Plan(RankedInput[_core.PlanHandle]):
    """A collective algorithm from an MSCCL, MSCCL++ or Chakra file. Loading proves it correct."""

    def __init__(
        self, path: PathLike, *, collective: str | None = None, root: int | None = None
    ) -> None:
        recipe = partial(_load_plan, os.fspath(path), collective=collective, root=root)
        self._load(recipe, origin=stamps_of("plans", [path]))
        self.name = self.handle.name

    @classmethod
    def builtin(
        cls,
        collective: str,
        algorithm: str = "auto",
        cluster: ClusterLike = "dgx-h100",
        *,
        ranks: int | None = None,
        size: int | str | None = None,
        root: int = 0,
    ) -> Plan:
        """The plan that `run` and `bench` would use."""
        options = {"ranks": ranks, "size": size, "root": root}
        make = partial(_builtin_plan, collective, algorithm=algorithm, cluster=as_cluster(cluster))
        return cls.from_recipe(partial(make, **options))

    @property
    def collective(self) -> str:
        return self.handle.collective

    def check(self, *, strict: bool = False, target: str | None = None) -> Result:
        """As `check_plan`."""
        return check_plan(self, strict=strict, target=target)

    def describe(self, size: int | str | None = None) -> Result:
        """Steps for each rank, bytes for each connection, and depth."""
        return Result(_core.describe_plan(self.handle, bytes_of(size, "size")))

    def save(
        self,
        path: PathLike,
        *,
        target: str | None = None,
        size: int | str | None = None,
        cluster: ClusterLike = "dgx-h100",
    ) -> None:
        """Writes MSCCL .xml (`target`: "msccl", "rccl" or "azure"), MSCCL++ .json or Chakra .et.

        Only Chakra's files depend on `size` and on the cluster's GPUs.
        """
        options = native_options(
            _core.PlanWriteOptions, target=target, size=size, cluster=as_cluster(cluster)
        )
        warn(Result(_core.write_plan(self.handle, os.fspath(path), options)).warnings)

    def _repr_html_(self) -> str:
        return framed(self.handle.report_html())

    def __repr__(self) -> str:
        return f"<Plan {self.name!r}: {self.collective} on {self.ranks} ranks>"


PlansLike = Plan | PathLike | Iterable[Plan | PathLike]


def plan_handles(plans: PlansLike | None, collective: str = "") -> list[_core.PlanHandle]:
    """From a folder, `collective` keeps only its own plans."""
    if isinstance(plans, Plan):
        return [plans.handle]
    if isinstance(plans, str | os.PathLike):
        return _core.load_plans(os.fspath(plans), collective)
    return [handle for plan in plans or () for handle in plan_handles(plan, collective)]


def check_plan(
    plan: Plan | PathLike,
    *,
    collective: str | None = None,
    strict: bool = False,
    target: str | None = None,
) -> Result:
    """Proves a plan. An incorrect one raises nothing: see the result's `correct` and `faults`."""
    options = native_options(
        _core.PlanCheckOptions, collective=collective, strict=strict, target=target
    )
    subject = plan.handle if isinstance(plan, Plan) else os.fspath(plan)
    return Result(_core.check_plan(subject, options))
