"""Reads published times of custom plans, and says which of them entered a preset's fit."""

import csv
import math
import re
from dataclasses import dataclass
from pathlib import Path

MI300X, AZURE, EFA = "mi300x__ns3-msccl", "h100__azure-msccl", "p5__msccl-tools-lyd"
VLLM, SENDS, VARIOUS = "vllm__aiconfigurator", "p2p__nccl-tests-cluster", "library__various"


@dataclass(frozen=True)
class PlanRow:
    table: str
    plan: str  # A plan's file, or the library's algorithm.
    collective: str
    cluster: str
    ranks: int
    size: int
    time_us: float

    @property
    def is_custom(self) -> bool:
        return "/" in self.plan and not self.plan.startswith("nccl:")

    @property
    def preset(self) -> str:
        return self.cluster.split(":")[0]

    @property
    def nodes(self) -> int:
        """As nccl-tests counts hosts."""
        if self.preset == "gb200-nvl72":
            return self.ranks // 4
        gpus = re.search(r"gpus-per-node=(\d+)", self.cluster)
        return math.ceil(self.ranks / (int(gpus[1]) if gpus else 8))

    @property
    def enters_fit(self) -> bool:
        """Whole plans, or whole counts of GPUs, are held out."""
        fitted = {
            MI300X: "1inst" in self.plan or not self.is_custom,
            AZURE: bool(re.search(r"ag-(1k-512k|2m|8m)\.xml", self.plan)),
            EFA: self.nodes == 2 and "_8ch" not in self.plan,
            VLLM: self.ranks < 8,
            SENDS: self.collective == "sendrecv" and self.ranks in (8, 10),
            VARIOUS: self.preset != "gb200-nvl72",
        }
        return fitted[self.table]


def read_plan_rows(corpus: Path) -> list[PlanRow]:
    folder = corpus.resolve() / "data/plan-times"
    rows = []
    for table in (MI300X, AZURE, EFA, VLLM, SENDS, VARIOUS):
        with (folder / f"{table}.csv").open(newline="", encoding="utf-8-sig") as file:
            for cells in csv.DictReader(file):
                plan = cells["plan"]
                if plan.startswith(("data/", "plans/")):
                    plan = str((corpus.resolve() if plan.startswith("data/") else folder) / plan)
                figures = int(cells["ranks"]), int(cells["bytes"]), float(cells["time_us"])
                rows.append(PlanRow(table, plan, cells["collective"], cells["cluster"], *figures))
    return rows
