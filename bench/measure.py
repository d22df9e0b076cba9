"""Measures the CPU time and peak memory of one process."""

import hashlib
import json
import os
import resource
import signal
import subprocess
import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from astra_case import Times, times_in


@dataclass(frozen=True)
class Measurement:
    cpu_seconds: float  # User and system.
    peak_mib: float  # Never below this script's own, about 20 MiB, which a child inherits.
    times: Times
    failure: str = ""


def allow_open_files() -> None:
    """ASTRA-sim keeps a file open for each rank."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def measure_once(command: list[str], folder: Path, cpu_limit: int) -> Measurement:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(command, cwd=folder, stdout=output, stderr=errors)
        resource.prlimit(child.pid, resource.RLIMIT_CPU, (cpu_limit, cpu_limit + 5))
        resource.prlimit(child.pid, resource.RLIMIT_CORE, (0, 0))
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        seconds = usage.ru_utime + usage.ru_stime
        output.seek(0)
        errors.seek(0)
        failure = ""
        if child.returncode != 0:
            stopped = child.returncode == -signal.SIGXCPU
            failure = "stopped at the CPU limit" if stopped else errors.read().strip()[-300:]
            failure = failure or f"exit status {child.returncode}"
        times = {rank: pair for line in output for rank, pair in times_in(line).items()}
    return Measurement(seconds, usage.ru_maxrss / 1024, times, failure)


def measure(command: list[str], folder: Path, cpu_limit: int) -> Measurement:
    """The median of up to five runs; fewer if they add up to more than three seconds."""
    runs = [measure_once(command, folder, cpu_limit)]
    while len(runs) < 5 and sum(run.cpu_seconds for run in runs) < 3 and not runs[-1].failure:
        runs.append(measure_once(command, folder, cpu_limit))
    return sorted(runs, key=lambda run: run.cpu_seconds)[len(runs) // 2]


def measure_or_recall(command: list[str], folder: Path, cpu_limit: int, saved: Path) -> Measurement:
    """Reuses a measurement in the folder `saved` if the program and its inputs are the same."""
    digest = hashlib.sha256(" ".join(command[1:]).encode())
    for path in [Path(command[0]), *sorted(path for path in folder.iterdir() if path.is_file())]:
        with path.open("rb") as file:
            while block := file.read(1 << 16):
                digest.update(block)
    record = saved / f"{folder.name}-{digest.hexdigest()[:16]}.json"
    if record.exists():
        fields = json.loads(record.read_text())
        fields["times"] = {int(rank): tuple(pair) for rank, pair in fields["times"].items()}
        return Measurement(**fields)
    measurement = measure(command, folder, cpu_limit)
    if not measurement.failure and len(measurement.times) < len(list(folder.glob("w.*.et"))):
        # ASTRA-sim exits 0 when it stalls.
        measurement = replace(measurement, failure=f"only {len(measurement.times)} ranks finished")
    if not measurement.failure:
        saved.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(asdict(measurement)))
    return measurement
