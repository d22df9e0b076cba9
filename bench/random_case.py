"""Draws small ASTRA-sim cases: networks, system files, flags and traces."""

import math
from pathlib import Path
from random import Random
from typing import Any

from astra_case import Case, prepare

MOST_RANKS = 32
COLLECTIVES = ["all-reduce", "all-gather", "all-to-all", "reduce-scatter"]

Node = dict[str, Any]  # Of a JSON workload.


def draw_network(random: Random, case: Case) -> list[int]:
    count = 1 if case.aware else random.choice([1, 1, 2, 2, 3])
    sizes = [MOST_RANKS + 1]
    while math.prod(sizes) > MOST_RANKS:
        sizes = [random.choice([2, 3, 4, 4, 5, 6, 8, 8, 16]) for _ in range(count)]
    case.write_network(
        [
            (
                # The congestion-aware back end stops on a ring of two.
                random.choice(["Switch", "FullyConnected", "Ring"][: 2 if size == 2 else 3]),
                size,
                random.choice([12.5, 25, 50, 100, 400, round(random.uniform(5, 500), 1)]),
                random.choice([100, 500, 936.25, 2000]),
            )
            for size in sizes
        ]
    )
    return sizes


def draw_algorithms(random: Random, collective: str, sizes: list[int]) -> list[str]:
    if random.random() < 0.1:
        return [random.choice(["oneRing", "oneDirect", "oneDirect3"]), *["ring"] * (len(sizes) - 1)]
    algorithms = []
    for size in sizes:
        choices = ["ring", "ring", "direct", "direct", f"direct{random.randint(1, 4)}"]
        if size & (size - 1) == 0:
            choices += ["doubleBinaryTree"] + ["halvingDoubling"] * 2 * (collective != "all-to-all")
        algorithms.append(random.choice(choices))
    return algorithms


def draw_system(random: Random, sizes: list[int]) -> dict[str, Any]:
    system: dict[str, Any] = {
        "scheduling-policy": random.choice(["FIFO", "LIFO"]),
        "endpoint-delay": random.choice([1, 10, 10, 100]),
        "active-chunks-per-dimension": random.choice([1, 1, 2, 4]),
        "preferred-dataset-splits": random.choice([1, 2, 3, 4, 8]),
        "collective-optimization": random.choice(["baseline", "localBWAware"]),
        "local-mem-bw": random.choice([400, 1600, 3350]),
        "roofline-enabled": int(random.random() < 0.3),
        "peak-perf": random.choice([312, 989]),
    }
    for collective in COLLECTIVES:
        system[f"{collective}-implementation"] = draw_algorithms(random, collective, sizes)
    return system


def draw_groups(random: Random, ranks: int) -> dict[str, list[int]]:
    """Cuts the ranks into equal groups of a power of two, or into none."""
    sizes = [size for size in (2, 4, 8) if ranks % size == 0]
    if not sizes or random.random() < 0.6:
        return {}
    size = random.choice(sizes)
    order = list(range(ranks))
    if random.random() < 0.5:
        random.shuffle(order)
    return {str(i + 1): order[i * size : (i + 1) * size] for i in range(ranks // size)}


class Traces:
    """Grows the traces of all ranks together. Communication follows one order on every rank."""

    def __init__(self, random: Random, sizes: list[int], groups: dict[str, list[int]]) -> None:
        self.random = random
        self.sizes = sizes
        self.group_of = {rank: name for name, members in groups.items() for rank in members}
        self.ranks: list[list[Node]] = [[] for _ in range(math.prod(sizes))]
        self.latest: list[list[int]] = [[] for _ in self.ranks]

    def append(self, rank: int, fields: Node, *, blocks: bool = True) -> None:
        node = fields | {"ID": len(self.ranks[rank]), "data_deps": self.latest[rank]}
        if blocks:
            self.latest[rank] = [len(self.ranks[rank])]
        self.ranks[rank].append(node)

    def draw_bytes(self) -> int:
        power = 1 << self.random.randint(14, 26)
        return self.random.choice([power, self.random.randint(power, 2 * power)])

    def add_compute(self) -> None:
        skew = self.random.choice([0, 0.03, 1])
        base, blocks = self.random.randint(1, 300), self.random.random() < 0.7
        for rank in range(len(self.ranks)):
            scale = base * (1 + skew * self.random.random())
            work = {"FLOPs": int(scale * 4e8), "Bytes": base << 20, "ComputeTime": int(scale)}
            self.append(rank, {"NodeType": "Compute", **work}, blocks=blocks)

    def add_collective(self) -> None:
        attributes: Node = {
            "NodeType": "Communication",
            "comm_type": self.random.choice(["all-reduce", *COLLECTIVES]),
            "CommSize": self.draw_bytes(),
        }
        grouped = bool(self.group_of) and self.random.random() < 0.6
        if not grouped and self.random.random() < 0.2:
            others = [self.random.random() < 0.5 for _ in self.sizes[1:]]
            attributes["involved_dim"] = [True, *others]
        for rank in range(len(self.ranks)):
            group = {"CommGroups": [self.group_of[rank]]} if grouped else {}
            self.append(rank, attributes | group)

    def add_messages(self) -> None:
        for _ in range(self.random.randint(1, 4)):
            source, target = self.random.sample(range(len(self.ranks)), 2)
            message = {"CommSize": self.draw_bytes(), "Tag": self.random.randint(0, 3)}
            self.append(source, {"NodeType": "Send", "Peer": target, **message})
            self.append(target, {"NodeType": "Receive", "Peer": source, **message})


def draw_case(seed: int, folder: Path, rankcast: Path) -> Case:
    random = Random(seed)
    folder.mkdir(parents=True, exist_ok=True)
    case = Case(folder, aware=random.random() < 0.35)
    sizes = draw_network(random, case)
    case.write_json("system.json", draw_system(random, sizes))
    case.write_json("remote_memory.json", {"memory-type": "NO_MEMORY_EXPANSION"})
    groups = draw_groups(random, math.prod(sizes))
    if random.random() < 0.15:
        case.extra_flags.append(f"--num-queues-per-dim={random.randint(2, 4)}")
    if random.random() < 0.1:
        case.extra_flags.append("--rendezvous-protocol=true")

    traces = Traces(random, sizes, groups)
    for _ in range(random.randint(1, 3)):
        if random.random() < 0.6:
            traces.add_compute()
        if random.random() < 0.2:
            traces.add_messages()
        traces.add_collective()
    workload = {
        "format": 1,
        "ngpus": len(traces.ranks),
        "time_unit": "us",
        "communicators": [
            {"group_id": name, "involvedNPUs": ranks} for name, ranks in groups.items()
        ],
        "programs": [
            {"Ranks": rank, "workload_graph": nodes} for rank, nodes in enumerate(traces.ranks)
        ],
    }
    case.write_json("step.json", workload)
    prepare(rankcast, "convert", folder / "step.json", folder / "w.et")
    return case
