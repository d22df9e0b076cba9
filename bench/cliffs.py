#!/usr/bin/env python3
"""Looks for places where a small change to a cluster or a message changes a forecast a lot.

A probe is one collective on one preset or shape, at one number of ranks, over all sizes. It finds
a cliff if, from eight nodes on, one more node or GPU changes a time by a third, or if twice the
bandwidth or a smaller message costs a quarter more. Exits 1 if a cliff has none of these causes:

  NCCL's choice   NCCL's formulas pick another algorithm, protocol, slice or number of channels.
  NCCL's NICs     A last node with fewer GPUs leaves every node with fewer NICs.
  longer routes   The new GPU lies beyond another tier of switches.
  uneven levels   A dragonfly with a partly filled group has no hierarchical plan.
"""

import argparse
import fnmatch
import itertools
import json
import math
import random
import resource
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

COLLECTIVES = [
    "all_reduce",
    "all_gather",
    "reduce_scatter",
    "alltoall",
    "broadcast",
    "reduce",
    "gather",
    "scatter",
    "sendrecv",
    "barrier",
]
# With the GPUs of a node.
PRESETS = {
    "dgx-1": 8,
    "dgx-a100": 8,
    "dgx-h100": 8,
    "dgx-h200": 8,
    "dgx-h800": 8,
    "dgx-b200": 8,
    "dgx-b300": 8,
    "gb200-nvl72": 72,
    "gb300-nvl72": 72,
    "mi300x": 8,
    "aws-p4d": 8,
    "aws-p5": 8,
}
SHAPES = ["ring", "switch", "full", "mesh", "torus", "fat-tree", "dragonfly"]
# A `full` shape any larger has more links than a cluster may have.
MOST_FULL_RANKS = 4096
# Round numbers are where rules change, and the others fill nodes and switches unevenly.
RANK_COUNTS = sorted({1 << power for power in range(1, 15)} | {6, 24, 72, 100, 288, 1000, 3000})
LEAST_NODES = 8
MOST_CHANGE = 4 / 3
MOST_LOSS = 5 / 4


@dataclass(frozen=True)
class Machine:
    cluster: str
    ranks: int

    def with_option(self, option: str) -> "Machine":
        return Machine(f"{self.cluster}{',' if ':' in self.cluster else ':'}{option}", self.ranks)


@dataclass(frozen=True)
class Probe:
    collective: str
    family: str  # A preset or a shape.
    ranks: int

    def __str__(self) -> str:
        return f"{self.collective} on {self.family} with {self.ranks} ranks"

    def machines(self) -> tuple[Machine, list[Machine]]:
        """Its own, and those with one more GPU or node."""
        if self.family in PRESETS:
            steps = (
                [1, PRESETS[self.family]]
                if self.ranks >= LEAST_NODES * PRESETS[self.family]
                else []
            )
            return Machine(self.family, self.ranks), [
                Machine(self.family, self.ranks + step) for step in steps
            ]
        # A mesh or a torus grows by a row.
        row = math.isqrt(self.ranks) if self.family in ("mesh", "torus") else 1
        prefix = f"{self.family}:{row}x" if row > 1 else f"{self.family}:"
        rows = self.ranks // row
        larger = [Machine(f"{prefix}{rows + 1}", row * (rows + 1))]
        return Machine(f"{prefix}{rows}", row * rows), larger if rows >= LEAST_NODES else []


@dataclass(frozen=True)
class Row:
    size: int
    time_us: float
    algorithm: str
    blocks: int
    ranks: int


@dataclass(frozen=True)
class Cliff:
    probe: Probe
    change: str
    before: Row
    after: Row
    cause: str  # Empty if none is known.

    def __str__(self) -> str:
        times = " to ".join(
            f"{row.time_us:.1f} us ({row.algorithm})" for row in (self.before, self.after)
        )
        return f"{self.probe}, {self.before.size} B, {self.change}: {times}"


class TooSlow(Exception):
    """A run met the CPU limit, or was refused for its size."""


class Prober:
    def __init__(self, rankcast: Path, factor: int = 4, cpu_limit: int = 120) -> None:
        self.rankcast = rankcast
        self.sizes = ["-b", "1K", "-e", "4G", "-f", str(factor)]
        self.cpu_limit = cpu_limit

    def rows(self, collective: str, machine: Machine, flags: list[str]) -> list[Row]:
        command = [str(self.rankcast), "bench", collective, "--cluster", machine.cluster]
        done = subprocess.run(
            [*command, "--ranks", str(machine.ranks), *flags, "--json", "-"],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (self.cpu_limit,) * 2),
        )
        if done.returncode < 0 or "would not fit in memory" in done.stderr:
            raise TooSlow
        if done.returncode != 0:
            raise SystemExit(done.stderr)
        return [
            Row(row["bytes"], row["time_us"], row["algorithm"], row["blocks"], row["ranks"])
            for row in json.loads(done.stdout)["rows"]
        ]

    def longest_route_us(self, machine: Machine) -> float:
        return self.rows("gather", machine, ["-b", "0"])[0].time_us

    def cliffs(self, probe: Probe) -> Iterator[Cliff]:
        def cliff(change: str, before: Row, after: Row) -> Cliff:
            cause = "NCCL's choice" if nccl_chooses_anew(before, after) else ""
            return Cliff(probe, change, before, after, cause)

        sizes = ["-b", "0"] if probe.collective == "barrier" else self.sizes
        machine, larger_machines = probe.machines()
        rows = self.rows(probe.collective, machine, sizes)
        for index, row in enumerate(rows[1:], 1):
            slowest = max(rows[:index], key=lambda smaller: smaller.time_us)
            if slowest.time_us > row.time_us * MOST_LOSS:
                yield cliff(f"down to {slowest.size} B", row, slowest)

        slow, fast = (
            self.rows(probe.collective, machine.with_option(f"bandwidth={speed}GB/s"), sizes)
            for speed in (25, 50)
        )
        for before, after in zip(slow, fast, strict=True):
            if after.time_us > before.time_us * MOST_LOSS:
                yield cliff("from 25 to 50 GB/s", before, after)

        for larger in larger_machines:
            for before, after in zip(rows, self.rows(probe.collective, larger, sizes), strict=True):
                ratio = after.time_us / before.time_us
                if max(ratio, 1 / ratio) <= MOST_CHANGE:
                    continue
                found = cliff(f"to {larger.ranks} ranks", before, after)
                yield replace(found, cause=found.cause or self.cause(probe, larger, before, after))

    def cause(self, probe: Probe, larger: Machine, before: Row, after: Row) -> str:
        """Why the larger machine may take much longer."""
        machine, _ = probe.machines()
        ratio = after.time_us / before.time_us
        if node := PRESETS.get(probe.family):
            # NCCL gives all nodes only as many NICs as the smallest has GPUs.
            narrowing = smallest_node(machine.ranks, node) / smallest_node(larger.ranks, node)
            if 1 < ratio <= MOST_CHANGE * narrowing or 1 > ratio >= narrowing / MOST_CHANGE:
                return "NCCL's NICs"
        if (
            1
            < ratio
            <= MOST_CHANGE * self.longest_route_us(larger) / self.longest_route_us(machine)
        ):
            return "longer routes"
        if probe.family == "dragonfly" and before.algorithm != after.algorithm:
            return "uneven levels"
        return ""


def nccl_chooses_anew(before: Row, after: Row) -> bool:
    if not (before.algorithm.startswith("nccl:") and after.algorithm.startswith("nccl:")):
        return False
    if (before.algorithm, before.blocks) != (after.algorithm, after.blocks):
        return True
    # A send's protocol and slices change where its size passes a power of two from 16 KiB to 4 MiB.
    least, most = sorted(row.size // row.ranks for row in (before, after))
    passes = any(least <= 1 << power <= most and least < most for power in range(14, 23))
    return before.algorithm == "nccl:p2p" and passes


def smallest_node(ranks: int, node: int) -> int:
    return ranks % node or node


def all_probes(most_ranks: int = RANK_COUNTS[-1]) -> list[Probe]:
    return [
        Probe(collective, family, ranks)
        for ranks, family, collective in itertools.product(
            RANK_COUNTS, [*PRESETS, *SHAPES], COLLECTIVES
        )
        if ranks <= (min(most_ranks, MOST_FULL_RANKS) if family == "full" else most_ranks)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    built = Path(__file__).resolve().parent.parent / "build/bin/rankcast"
    parser.add_argument("--rankcast", type=Path, default=built, help="default: %(default)s")
    parser.add_argument("--collectives", nargs="+", default=COLLECTIVES, choices=COLLECTIVES)
    parser.add_argument("--clusters", nargs="+", default=["*"], metavar="PATTERN")
    parser.add_argument("--ranks", nargs=2, type=int, default=[2, 16384], metavar=("LEAST", "MOST"))
    parser.add_argument("--factor", type=int, default=4, help="from one size to the next")
    parser.add_argument("--sample", type=int, help="run this many probes, drawn from the seed")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cpu-limit", type=int, default=120, help="seconds for all sizes of a run")
    arguments = parser.parse_args()
    probes = [
        probe
        for probe in all_probes(arguments.ranks[1])
        if probe.ranks >= arguments.ranks[0]
        and probe.collective in arguments.collectives
        and any(fnmatch.fnmatch(probe.family, pattern) for pattern in arguments.clusters)
    ]
    if arguments.sample is not None:
        probes = random.Random(arguments.seed).sample(probes, min(arguments.sample, len(probes)))

    prober = Prober(arguments.rankcast.resolve(), arguments.factor, arguments.cpu_limit)
    counts: Counter[str] = Counter()
    for probe in probes:
        try:
            for cliff in prober.cliffs(probe):
                counts[cliff.cause or "no known cause"] += 1
                print(f"{cliff}: {cliff.cause or 'NO KNOWN CAUSE'}", flush=True)
        except TooSlow:
            counts["too slow to tell"] += 1
            print(f"{probe}: too slow to tell", flush=True)
    print(
        f"\n{len(probes)} probes",
        *(f"{cause}: {count}" for cause, count in counts.items()),
        sep="\n",
    )
    return 1 if counts["no known cause"] else 0


if __name__ == "__main__":
    sys.exit(main())
