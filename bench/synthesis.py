#!/usr/bin/env python3
"""Measures the synthesizers against the results of TACOS and ForestColl. Prints Markdown tables.

CPU time is user plus system time of the whole command, with its proof and its simulations.
Exits 1 if greedy is slower than TACOS on some row, or if an optimum is not the expected one.
"""

import argparse
import itertools
import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from speed import print_heading, print_row

HERE = Path(__file__).resolve().parent
EVEN = "bandwidth=50GiB/s,latency=500ns"
UNEVEN = "bandwidth=100GiB/s:50GiB/s,latency=500ns:1us"
# Shape, links, ranks, chunks of 1 MiB, then TACOS 1.3.0's best time in us and its CPU seconds.
TACOS = [
    ("mesh:4x3", EVEN, 12, 3, 340.53, 0.0012),
    ("mesh:4x4", EVEN, 16, 1, 160.25, 0.0002),
    ("mesh:4x4", EVEN, 16, 4, 600.94, 0.0042),
    ("mesh:8x8", EVEN, 64, 1, 641.00, 0.020),
    ("mesh:8x8", EVEN, 64, 4, 2523.94, 0.29),
    ("mesh:16x16", EVEN, 256, 1, 2564.00, 1.23),
    ("mesh:16x16", EVEN, 256, 4, 10215.94, 24.7),
    ("mesh:32x32", EVEN, 1024, 1, 10256.00, 98.7),
    ("torus:8x8", EVEN, 64, 1, 340.53, 0.014),
    ("torus:8x8", EVEN, 64, 4, 1282.00, 0.19),
    ("torus:16x16", EVEN, 256, 1, 1302.03, 0.89),
    ("torus:4x4x4", EVEN, 64, 1, 220.34, 0.011),
    ("torus:4x4x4", EVEN, 64, 4, 861.34, 0.14),
    ("torus:8x8x8", EVEN, 512, 1, 1722.69, 6.64),
    ("mesh:4x4x4", EVEN, 64, 1, 420.66, 0.015),
    ("mesh:4x4x4", EVEN, 64, 4, 1682.62, 0.20),
    ("mesh:4x4", UNEVEN, 16, 1, 102.66, 0.0004),
    ("mesh:8x8", UNEVEN, 64, 1, 431.16, 0.025),
    ("mesh:8x8", UNEVEN, 64, 4, 1724.62, 0.37),
]
A100 = "fat-tree:16,gpus-per-node=8,node-bandwidth=300GB/s,bandwidth=25GB/s"
# Name, cluster, ranks, then ForestColl's optimum in GB/s, its trees per rank and its CPU seconds.
FORESTCOLL = [
    ("2 x A100", A100, 16, 346.667, 13, 5.08),
    ("2 x MI250", str(HERE / "clusters/mi250.yaml"), 32, 354.133, 83, 40.98),
]


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def synthesize(program: Path, *arguments: object) -> dict[str, Any]:
    command = [str(program), "plan", "synth", *map(str, arguments), "--json", "-"]
    before = cpu_of_children()
    done = subprocess.run(command, capture_output=True, check=True)
    result: dict[str, Any] = json.loads(done.stdout)
    return result | {"cpu": cpu_of_children() - before}


def compare_with_tacos(program: Path) -> bool:
    columns = ["Cluster", "Chunks", "TACOS, us", "greedy, us", "Bound, us", "TACOS CPU s", "CPU s"]
    print_heading("greedy", columns)
    passed = True
    for shape, links, ranks, chunks, time_us, cpu in TACOS:
        flags = ["--method", "greedy", "--size", f"{ranks * chunks}M", "--chunks", chunks]
        ours = synthesize(program, "all_gather", "--cluster", f"{shape},{links}", *flags)
        passed &= ours["time_us"] <= time_us
        times = [f"{time:.2f}" for time in (time_us, ours["time_us"], ours["lower_bound_us"])]
        name = shape + (", uneven" if links == UNEVEN else "")
        print_row([name, str(chunks), *times, f"{cpu:g}", f"{ours['cpu']:.2f}"])
    return passed


def compare_with_forestcoll(program: Path) -> bool:
    columns = ["Cluster", "Optimum, GB/s", "Trees", "Packed", "Simulated", "ForestColl CPU s"]
    print_heading("forest", [*columns, "CPU s"])
    passed = True
    for name, cluster, ranks, optimum, trees, cpu in FORESTCOLL:
        for fixed in ([], ["--chunks", trees]):
            flags = ["--method", "forest", "--size", f"{ranks * 64}M", *fixed]
            ours = synthesize(program, "all_gather", "--cluster", cluster, *flags)
            passed &= round(ours["optimal_algbw_gb_s"], 3) == optimum
            row = [name, f"{ours['optimal_algbw_gb_s']:.3f}", str(ours["trees_per_rank"])]
            row += [f"{ours[key]:.3f}" for key in ("packed_algbw_gb_s", "algbw_gb_s")]
            print_row([*row, f"{cpu:g}", f"{ours['cpu']:.3f}"])
    return passed


def write_random_graph(seed: int, path: Path) -> tuple[int, float]:
    """Writes an ns-3 topology. Returns its ranks, and its optimum from a search of every cut."""
    draw = random.Random(seed)
    ranks, switches = draw.randint(3, 10), draw.randint(0, 3)
    nodes = ranks + switches
    order = draw.sample(range(nodes), nodes)
    pairs = [(order[i], order[draw.randrange(i)]) for i in range(1, nodes)]
    pairs += draw.choices(list(itertools.combinations(order, 2)), k=draw.randint(0, 2 * ranks))
    links = [(a, b, draw.randint(1, 100)) for a, b in pairs]
    lines = [f"{nodes} {switches} {len(links)}", " ".join(map(str, range(ranks, nodes)))]
    path.write_text("\n".join(lines + [f"{a} {b} {rate}GB/s 500ns 0" for a, b, rate in links]))
    optimum = min(
        ranks * sum(rate for a, b, rate in links if (inside >> a ^ inside >> b) & 1) / senders
        for inside in range(1 << nodes)
        if 0 < (senders := (inside % (1 << ranks)).bit_count()) < ranks
    )
    return ranks, optimum


def try_random_graphs(program: Path, count: int) -> bool:
    print_heading("forest at 1 GiB a rank", ["Collective", "Graphs", "Least share", "Median"])
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "topology.txt"
        for collective, phases in (("all_gather", 1), ("reduce_scatter", 1), ("all_reduce", 2)):
            shares = []
            for seed in range(count):
                ranks, optimum = write_random_graph(seed, path)
                flags = ["--cluster", path, "--method", "forest", "--size", f"{ranks}G"]
                ours = synthesize(program, collective, *flags)
                passed &= abs(ours["optimal_algbw_gb_s"] * phases / optimum - 1) < 1e-9
                shares.append(ours["algbw_gb_s"] * phases / optimum)
            figures = [f"{share:.1%}" for share in (min(shares), statistics.median(shares))]
            print_row([collective, str(count), *figures])
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rankcast", type=Path, default=HERE.parent / "build/bin/rankcast")
    parser.add_argument("--graphs", type=int, default=200, help="random graphs for forest")
    options = parser.parse_args()
    results = [
        compare_with_tacos(options.rankcast),
        compare_with_forestcoll(options.rankcast),
        try_random_graphs(options.rankcast, options.graphs),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
