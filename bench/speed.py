#!/usr/bin/env python3
"""Times Rankcast beside ASTRA-sim, and alone at scale. Prints Markdown tables.

CPU time is user plus system time of the whole process. Exits 1 if a run fails, or if
`rankcast astra` and ASTRA-sim disagree by more than 1%.
"""

import argparse
import fnmatch
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from astra_case import Programs, add_program_arguments, largest_difference, programs_of
from measure import Measurement, allow_open_files, measure, measure_or_recall
from speed_cases import SCALE_CASES, UNEVEN_CASES, Inputs

PEER_CPU_LIMIT = 3600


def cells(measurement: Measurement) -> list[str]:
    if measurement.failure:
        return [" ".join(measurement.failure.split()), ""]
    return [f"{measurement.cpu_seconds:.3f}", f"{measurement.peak_mib:.0f}"]


def print_row(row: list[str]) -> None:
    print("|", " | ".join(row), "|", flush=True)


def print_heading(title: str, columns: list[str]) -> None:
    print(f"\n{title}\n")
    print_row(columns)
    print("|---" * len(columns) + "|")


def speedup(peer: Measurement, ours: Measurement) -> float:
    return 0 if peer.failure or ours.failure else peer.cpu_seconds / max(ours.cpu_seconds, 1e-4)


class Benchmark:
    def __init__(self, programs: Programs, arguments: argparse.Namespace, scratch: Path) -> None:
        self.programs = programs
        self.inputs = Inputs(programs.rankcast, arguments.archives, scratch)
        self.saved: Path = arguments.saved or scratch / "saved"
        self.patterns: list[str] = arguments.only
        self.cpu_limit: int = arguments.cpu_limit
        self.passed = True

    def chosen(self, names: list[str]) -> Iterator[str]:
        return (name for name in names if any(fnmatch.fnmatch(name, p) for p in self.patterns))

    def peer(self, name: str) -> Measurement:
        case = self.inputs.case(name)
        command = case.peer_command(self.programs)
        measurement = measure_or_recall(command, case.folder, PEER_CPU_LIMIT, self.saved)
        self.passed &= not measurement.failure
        return measurement

    def ours(self, command: list[str], folder: Path) -> Measurement:
        measurement = measure(command, folder, self.cpu_limit)
        self.passed &= not measurement.failure
        return measurement

    def forecast(self, arguments: list[str], folder: Path) -> Measurement:
        return self.ours([str(self.programs.rankcast), "run", *arguments], folder)

    def compare_astra(self) -> None:
        columns = ["Case", "ASTRA-sim s", "MiB", "Rankcast s", "MiB", "Speed-up", "Results"]
        print_heading("`rankcast astra`", columns)
        ratios = []
        for name in self.chosen(self.inputs.case_names()):
            case, peer = self.inputs.case(name), self.peer(name)
            ours = self.ours(case.astra_command(self.programs), case.folder)
            difference = largest_difference(ours.times, peer.times)
            self.passed &= difference <= 0.01
            verdict = f"differ by {difference:.4%}" if difference else "equal"
            ratios.append(speedup(peer, ours))
            print_row([name, *cells(peer), *cells(ours), f"{ratios[-1]:.0f}x", verdict])
        if ratios and min(ratios) > 0:
            mean = statistics.geometric_mean(ratios)
            print(f"\nGeometric mean {mean:.0f}x, least {min(ratios):.0f}x.")

    def compare_run(self) -> None:
        columns = ["Case", "ASTRA-sim s", "MiB", "Rankcast s", "MiB", "Speed-up"]
        print_heading("`rankcast run`, with link sharing", columns)
        for name in self.chosen([*self.inputs.case_names(), *UNEVEN_CASES]):
            peer_case, folder, arguments = self.inputs.forecast(name)
            peer, ours = self.peer(peer_case), self.forecast(arguments, folder)
            print_row([name, *cells(peer), *cells(ours), f"{speedup(peer, ours):.0f}x"])

    def scale(self) -> None:
        print_heading("`rankcast run` at scale, on dgx-h100", ["Case", "Rankcast s", "MiB"])
        results = {}
        for name in self.chosen(list(SCALE_CASES)):
            step = self.inputs.generate(name, SCALE_CASES[name])
            results[name] = self.forecast([str(step), "--cluster", "dgx-h100"], step.parent)
            print_row([name, *cells(results[name])])
        for name, small in results.items():
            large = results.get(name.replace("_x1", "_x10")) if name.endswith("_x1") else None
            if large and not small.failure and not large.failure:
                time, memory = speedup(large, small), large.peak_mib / small.peak_mib
                print(f"\n{name}0 takes {time:.1f} times the time of {name}", end=" ")
                print(f"and {memory:.1f} times the memory.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_program_arguments(parser)
    parser.add_argument("archives", type=Path, help="a folder of cases, each a NAME.tar.zst")
    parser.add_argument("--saved", type=Path, help="keep ASTRA-sim's measurements here for reuse")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="PATTERN", help="of cases")
    tables = ["astra", "run", "scale"]
    parser.add_argument("--tables", nargs="+", default=tables, choices=tables)
    parser.add_argument("--cpu-limit", type=int, default=600, help="seconds for a Rankcast run")
    arguments = parser.parse_args()
    if not any(arguments.archives.glob("*.tar.zst")):
        parser.error(f"{arguments.archives} holds no .tar.zst file")

    allow_open_files()
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(programs_of(arguments), arguments, Path(scratch))
        steps = [benchmark.compare_astra, benchmark.compare_run, benchmark.scale]
        for table, step in zip(tables, steps, strict=True):
            if table in arguments.tables:
                step()
    return 0 if benchmark.passed else 1


if __name__ == "__main__":
    sys.exit(main())
