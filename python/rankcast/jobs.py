"""Jobs that share a cluster. The fields are the keys of a jobs file; see docs/jobs.md."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from . import _core
from .inputs import PathLike, Workload
from .plans import PlansLike, plan_handles


@dataclass(frozen=True)
class Job:
    """`gpus` is "packed", "spread", "random", text such as "0-63", or the GPUs' numbers."""

    workload: Workload | PathLike
    gpus: str | Iterable[int] = "packed"
    name: str = ""
    start: str = "0"
    repeats: int = 1
    plans: PlansLike | None = None
    algorithm: str = ""

    def native(self) -> _core.Job:
        workload = self.workload if isinstance(self.workload, Workload) else Workload(self.workload)
        gpus = self.gpus if isinstance(self.gpus, str) else ",".join(map(str, self.gpus))
        start = _core.parse_nanoseconds(str(self.start), "start")
        plans = plan_handles(self.plans)
        repeats = max(self.repeats, 0)
        return _core.Job(workload.handle, self.name, gpus, start, repeats, plans, self.algorithm)
