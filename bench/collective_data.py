"""Reads published collective times, and says which preset and which role each table has."""

import csv
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

MIB = 1 << 20
GIB = 1 << 30
SCORED_COLLECTIVES = ("all_reduce", "all_gather", "reduce_scatter", "alltoall")

# A table is named SYSTEM__SOURCE.csv. Systems that are not listed have no preset.
CLUSTER_OF_SYSTEM = {
    "v100x8": "dgx-1",
    "v100x8-roce100x2": "dgx-1:nics=2",
    "a100x8": "dgx-a100",
    "a100x8-ib200": "dgx-a100",
    "a100x8-roce200": "dgx-a100",
    "a100x8-efa400": "aws-p4d",
    "h100x8": "dgx-h100",
    "h100x8-ib400": "dgx-h100",
    "h100x8-efa3200": "aws-p5",
    "h200x8": "dgx-h200",
    "h200x8-ib400": "dgx-h200",
    "h200x8-roce400": "dgx-h200",
    "b200x8": "dgx-b200",
    "b200x8-ib400": "dgx-b200",
    "b200x8-roce400": "dgx-b200",
    "b300x8": "dgx-b300",
    "gb200x4": "gb200-nvl72",
    "gb200-nvl72": "gb200-nvl72",
    "mi300xx8": "mi300x",
    "mi300xx8-roce400": "mi300x",
}
# A node's figures are fitted first, and stay fixed while the network's are.
FITTING_PUBLISHERS_OF_NODE = {"nvidia-aiconfigurator", "amd", "vtrain"}
FITTING_PUBLISHERS_OF_NETWORK = {
    "nccl-tests-cluster",
    "oracle",
    "google",
    "gpu-tpu-pedia",
    "aws",
    "coreweave",
}
# Their publishers say that they ran with NCCL_ALGO=RING.
RING_TABLES = {"a100x8-ib200__deepops-2n", "a100x8-efa400__aws-eks", "v100x8-roce100x2__deepops"}
# A table with more sizes than this is thinned to one for each power of two.
MOST_SIZES = 64


@dataclass(frozen=True)
class Row:
    table: str
    publisher: str
    collective: str
    ranks: int
    nodes: int
    size: int
    time_us: float
    one_thread: bool  # One thread drove all the GPUs.

    @property
    def system(self) -> str:
        return self.table.split("__")[0]

    @property
    def preset(self) -> str:
        return CLUSTER_OF_SYSTEM[self.system]

    @property
    def cluster(self) -> str:
        return self.preset + (":one-thread=true" if self.one_thread else "")

    @property
    def plan(self) -> str:
        return "nccl:ring" if self.table in RING_TABLES else "nccl"

    @property
    def held_out(self) -> bool:
        fitting = FITTING_PUBLISHERS_OF_NODE if self.nodes == 1 else FITTING_PUBLISHERS_OF_NETWORK
        return self.publisher not in fitting or self.system == "b300x8"

    @property
    def enters_fit(self) -> bool:
        """The fitting publishers' rows, less a few that docs/accuracy.md lists."""
        ran_as_tree = self.table == "a100x8-roce200__oci-2024" and self.size >= GIB
        old_software = self.table == "a100x8-efa400__aws-eks"
        bound_by_host = self.one_thread and self.size < 4 * MIB
        longer_latency = self.system == "h200x8-roce400" and self.size < 64 * MIB
        return not (self.held_out or longer_latency or ran_as_tree or old_software or bound_by_host)


def thinned(rows: list[Row]) -> list[Row]:
    if len({row.size for row in rows}) <= MOST_SIZES:
        return rows
    nearest: dict[int, Row] = {}
    for row in sorted(rows, key=lambda row: -abs(math.log2(row.size) - round(math.log2(row.size)))):
        nearest[round(math.log2(row.size))] = row
    return sorted(nearest.values(), key=lambda row: row.size)


def read_table(path: Path, publisher: str, one_thread: bool) -> Iterator[Row]:
    sweeps: dict[tuple[str, int, int], list[Row]] = {}
    with path.open(newline="", encoding="utf-8-sig") as file:
        for cells in csv.DictReader(file):
            key = (cells["collective"], int(cells["ranks"]), int(cells["nodes"]))
            figures = int(cells["bytes"]), float(cells["time_us"])
            row = Row(path.stem, publisher, *key, *figures, one_thread)
            if row.collective in SCORED_COLLECTIVES:
                sweeps.setdefault(key, []).append(row)
    for rows in sweeps.values():
        yield from thinned(rows)


def read_rows(folder: Path) -> list[Row]:
    """Every table that the folder's index.tsv lists."""
    with (folder / "index.tsv").open(newline="", encoding="utf-8-sig") as file:
        index = list(csv.DictReader(file, delimiter="\t"))
    return [
        row
        for entry in index
        for row in read_table(
            folder / entry["file"],
            entry["publisher"],
            entry["launch_mode"].startswith("1 thread drives"),
        )
    ]
