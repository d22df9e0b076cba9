#!/usr/bin/env python3
"""Runs `rankcast astra` beside ASTRA-sim on seeded random cases, and compares every rank's times.

Exits 1 unless 95% of the cases agree within 1%, and all of them within 5%.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from astra_case import (
    Programs,
    Times,
    add_program_arguments,
    largest_difference,
    programs_of,
    times_in,
)
from random_case import draw_case


def simulate(command: list[str], folder: Path) -> Times:
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    except subprocess.TimeoutExpired:
        return {}
    return times_in(done.stdout)


def compare(seed: int, programs: Programs, scratch: Path) -> float | None:
    """None if ASTRA-sim stalls or crashes."""
    case = draw_case(seed, scratch / str(seed), programs.rankcast)
    theirs = simulate(case.peer_command(programs), case.folder)
    if len(theirs) < len(list(case.folder.glob("w.*.et"))):
        return None
    difference = largest_difference(simulate(case.astra_command(programs), case.folder), theirs)
    if difference > 0:
        flags = ["--congestion-aware"] * case.aware + case.extra_flags
        print(f"seed {seed}: {difference:.4%}", *flags, flush=True)
    return difference


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_program_arguments(parser)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    parser.add_argument("--keep", type=Path, help="a folder to leave the cases in")
    arguments = parser.parse_args()
    programs = programs_of(arguments)

    with tempfile.TemporaryDirectory() as scratch:
        seeds = range(arguments.seed, arguments.seed + arguments.cases)
        outcomes = [compare(seed, programs, arguments.keep or Path(scratch)) for seed in seeds]
    differences = [outcome for outcome in outcomes if outcome is not None]
    exact, close, near = (sum(d <= limit for d in differences) for limit in (0, 0.01, 0.05))
    print(f"ASTRA-sim finished {len(differences)} of {len(outcomes)} cases.")
    print(f"Of those, {exact} agree to the nanosecond, {close} within 1% and {near} within 5%.")
    return 0 if differences and near == len(differences) and close >= 0.95 * near else 1


if __name__ == "__main__":
    sys.exit(main())
