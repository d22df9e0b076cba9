#!/usr/bin/env python3
"""Compares the packet model with ASTRA-sim's ns-3 back end and with htsim. Prints Markdown tables.

A peer whose program is given is run here, case by case. For one that is not, the results and CPU
times that the data records stand in, and those may come from another machine. Exits 1 if a run
fails or a result is outside its tolerance.
"""

import argparse
import fnmatch
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import Measurement, allow_open_files, measure
from packet_data import (
    NS3_FLAGS,
    copy_case,
    errors_in_percent,
    ns3_cases,
    outcome_in,
    recorded_outcome,
    write_htsim_case,
)
from speed import PEER_CPU_LIMIT, print_heading, print_row


def timed(command: list[str], folder: Path) -> Measurement:
    measurement = measure(command, folder, PEER_CPU_LIMIT)
    if measurement.failure:
        sys.exit(f"{command[0]} failed in {folder.name}: {measurement.failure}")
    return measurement


def cost_cells(peer_seconds: float, ours: Measurement) -> list[str]:
    ratio = peer_seconds / max(ours.cpu_seconds, 1e-4)
    return [
        f"{peer_seconds:.2f}",
        f"{ours.cpu_seconds:.3f}",
        f"{ratio:.0f}",
        f"{ours.peak_mib:.0f}",
    ]


def compare_with_ns3(options: argparse.Namespace, scratch: Path) -> bool:
    source = "run here" if options.ns3 else "as recorded"
    columns = ["Case", "Finish", "Mean message", "Pauses", "ns-3 CPU s", "CPU s", "Ratio", "MiB"]
    print_heading(f"Errors and cost against ASTRA-sim's ns-3 back end, {source}", columns)
    agrees = True
    ratios = []
    for case in ns3_cases(options.data):
        if not fnmatch.fnmatch(case.name, options.cases):
            continue
        expected = json.loads((case / "expected.json").read_text())
        folder = copy_case(case, scratch)
        theirs, peer_seconds = recorded_outcome(case), expected["cpu_s"]
        if options.ns3:
            peer = timed([str(options.ns3.resolve()), *NS3_FLAGS], folder)
            theirs, peer_seconds = outcome_in(folder, peer.times), peer.cpu_seconds
        ours = timed([str(options.rankcast.resolve()), "astra", *NS3_FLAGS], folder)
        errors = errors_in_percent(outcome_in(folder, ours.times), theirs)
        cells = []
        for key, error in errors.items():
            is_within = abs(error) <= expected["tolerance_percent"][key]
            agrees = agrees and is_within
            cells.append(f"{error:+.2f}%" + ("" if is_within else " (outside)"))
        print_row([case.name, *cells, *cost_cells(peer_seconds, ours)])
        if case.name.startswith("speed_"):
            ratios.append(peer_seconds / ours.cpu_seconds)
    if ratios:
        print(f"\nGeometric mean of the speed cases: {statistics.geometric_mean(ratios):.0f}")
    return agrees


def compare_with_htsim(options: argparse.Namespace, scratch: Path) -> None:
    source = "run here" if options.htsim else "as recorded"
    columns = ["Case", "Mean message", "Last message", "htsim CPU s", "CPU s", "Ratio", "MiB"]
    print_heading(
        f"Errors against htsim's recorded results, and cost against htsim {source}", columns
    )
    for name, recorded in sorted(
        json.loads((options.data / "htsim/results.json").read_text()).items()
    ):
        if not fnmatch.fnmatch(name, options.cases):
            continue
        peer_seconds = recorded["cpu_s"]
        if options.htsim:
            program, *arguments = recorded["command"].split()
            (scratch / name).mkdir()
            folder = copy_case(options.data / "htsim", scratch / name)
            peer = timed([str(options.htsim.resolve() / program), *arguments], folder)
            peer_seconds = peer.cpu_seconds
        command = [str(options.rankcast.resolve()), *write_htsim_case(options.data, name, scratch)]
        ours = timed(command, scratch)
        result = json.loads(subprocess.check_output([*command, "--json", "-"], cwd=scratch))
        times = result["packets"]["message_times"]
        errors = [
            times[f"{key}_ns"] / 1000 / recorded["fct_us"][key] - 1 for key in ("mean", "max")
        ]
        print_row([name, *(f"{error:+.1%}" for error in errors), *cost_cells(peer_seconds, ours)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder for each ns-3 case, and htsim/")
    parser.add_argument("--rankcast", type=Path, default=Path("build/bin/rankcast"))
    parser.add_argument("--ns3", type=Path, help="ns3.42-AstraSimNetwork-default")
    parser.add_argument("--htsim", type=Path, help="the folder of htsim_uec and htsim_roce")
    parser.add_argument("--cases", default="*", help="a pattern, such as 'speed_*'")
    options = parser.parse_args()
    allow_open_files()
    with tempfile.TemporaryDirectory() as scratch:
        agrees = compare_with_ns3(options, Path(scratch))
        compare_with_htsim(options, Path(scratch))
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
