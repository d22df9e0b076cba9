"""A folder of ASTRA-sim inputs, and the commands that simulate it."""

import argparse
import json
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FINISHED = re.compile(r"sys\[(\d+)\] finished, (\d+) cycles, exposed communication (\d+) cycles\.")

# By rank: the finish time and the exposed communication, in nanoseconds.
Times = dict[int, tuple[int, int]]


@dataclass(frozen=True)
class Programs:
    rankcast: Path
    unaware: Path
    aware: Path


def add_program_arguments(parser: argparse.ArgumentParser) -> None:
    built = Path(__file__).resolve().parent.parent / "build/bin/rankcast"
    parser.add_argument("unaware", type=Path, help="AstraSim_Analytical_Congestion_Unaware")
    parser.add_argument("aware", type=Path, help="AstraSim_Analytical_Congestion_Aware")
    parser.add_argument("--rankcast", type=Path, default=built, help="default: %(default)s")


def programs_of(arguments: argparse.Namespace) -> Programs:
    paths = [arguments.rankcast, arguments.unaware, arguments.aware]
    for path in paths:
        if not path.is_file():
            raise SystemExit(f"{path}: there is no such program")
    return Programs(*(path.resolve() for path in paths))


@dataclass
class Case:
    """Holds w.N.et, system.json, network.yml, remote_memory.json and perhaps comm_group.json.

    Its commands run inside the folder.
    """

    folder: Path
    aware: bool = False
    extra_flags: list[str] = field(default_factory=list)

    def flags(self) -> list[str]:
        flags = [
            "--workload-configuration=w",
            "--system-configuration=system.json",
            "--network-configuration=network.yml",
            "--remote-memory-configuration=remote_memory.json",
        ]
        if (self.folder / "comm_group.json").exists():
            flags.append("--comm-group-configuration=comm_group.json")
        return flags + self.extra_flags

    def peer_command(self, programs: Programs) -> list[str]:
        return [str(programs.aware if self.aware else programs.unaware), *self.flags()]

    def astra_command(self, programs: Programs) -> list[str]:
        back_end = ["--congestion-aware"] if self.aware else []
        return [str(programs.rankcast), "astra", *back_end, *self.flags()]

    def write_json(self, name: str, content: Any) -> None:
        (self.folder / name).write_text(json.dumps(content, indent=1))

    def write_network(self, dimensions: list[tuple[str, int, float, float]]) -> None:
        """Each dimension is a topology, a size, GiB/s and a latency in nanoseconds."""
        keys = ["topology", "npus_count", "bandwidth", "latency"]
        columns = zip(keys, zip(*dimensions, strict=True), strict=True)
        lines = [f"{key}: [ {', '.join(map(str, values))} ]\n" for key, values in columns]
        (self.folder / "network.yml").write_text("".join(lines))


def prepare(*command: str | Path) -> None:
    """Runs a command that makes inputs."""
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr)


def times_in(output: str) -> Times:
    return {int(rank): (int(end), int(exposed)) for rank, end, exposed in FINISHED.findall(output)}


def largest_difference(ours: Times, theirs: Times) -> float:
    """Over ranks and both times, as a share of the rank's finish time; 1 if the ranks differ."""
    if ours.keys() != theirs.keys() or not theirs:
        return 1.0
    return max(
        abs(mine - other) / max(times[0], 1)
        for rank, times in theirs.items()
        for mine, other in zip(ours[rank], times, strict=True)
    )
