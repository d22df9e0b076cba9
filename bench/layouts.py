#!/usr/bin/env python3
"""Times Rankcast beside an earlier build of it, on the layouts that a JSON file lists.

The file has `cases` and `controls`, each a list of `name`, `command`, `cpu_s` and perhaps `gen`.
Each build generates its own workload from the same flags. Prints a Markdown table, and exits 1 if a
run fails.
"""

import argparse
import fnmatch
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NotRequired, TypedDict

from measure import Measurement, measure_once
from speed import cells, print_heading, print_row, speedup


class Layout(TypedDict):
    name: str
    gen: NotRequired[str]
    command: str
    cpu_s: float  # As recorded for the earlier build.
    peak_mib: float


def command_of(program: Path, line: str) -> list[str]:
    return [str(program.resolve()), *shlex.split(line)[1:]]


def compare(layout: Layout, arguments: argparse.Namespace, folder: Path) -> float:
    """Prints the layout's row, and returns its speed-up, or 0 if a run failed."""

    def median_run(program: Path) -> Measurement:
        if "gen" in layout:
            generate = command_of(
                arguments.earlier if arguments.same_step else program, layout["gen"]
            )
            subprocess.run(generate, cwd=folder, check=True, capture_output=True)
        command = command_of(program, layout["command"])
        runs = [measure_once(command, folder, arguments.cpu_limit) for _ in range(arguments.runs)]
        return sorted(runs, key=lambda run: run.cpu_seconds)[len(runs) // 2]

    recorded = Measurement(layout["cpu_s"], layout["peak_mib"], {})
    earlier = recorded if arguments.recorded else median_run(arguments.earlier)
    ours = median_run(arguments.rankcast)
    ratio = speedup(earlier, ours)
    print_row([layout["name"], *cells(earlier), *cells(ours), f"{ratio:.1f}x"])
    return ratio


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layouts", type=Path, help="the JSON file")
    parser.add_argument("earlier", type=Path, help="the rankcast program to compare with")
    parser.add_argument(
        "--rankcast", type=Path, default=Path(__file__).parents[1] / "build/bin/rankcast"
    )
    parser.add_argument("--only", nargs="+", default=["*"], help="names, with wildcards")
    parser.add_argument("--runs", type=int, default=1, help="take the median of this many")
    parser.add_argument("--cpu-limit", type=int, default=600, help="seconds for each run")
    parser.add_argument(
        "--recorded", action="store_true", help="take the earlier times from the file"
    )
    parser.add_argument(
        "--same-step", action="store_true", help="let the earlier build generate for both"
    )
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    listed: dict[str, list[Layout]] = json.loads(arguments.layouts.read_text())
    passed = True
    for part in ["cases", "controls"]:
        layouts = [
            layout
            for layout in listed.get(part, [])
            if any(fnmatch.fnmatch(layout["name"], pattern) for pattern in arguments.only)
        ]
        if not layouts:
            continue
        print_heading(part.title(), ["Case", "Earlier s", "MiB", "Rankcast s", "MiB", "Speed-up"])
        with tempfile.TemporaryDirectory() as folder:
            ratios = [compare(layout, arguments, Path(folder)) for layout in layouts]
        passed &= all(ratios)
        if all(ratios):
            mean = statistics.geometric_mean(ratios)
            print(f"\nThe geometric mean is {mean:.1f}x, and the least {min(ratios):.1f}x.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
