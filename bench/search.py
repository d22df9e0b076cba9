#!/usr/bin/env python3
"""Times `rankcast search`, and sets its first row beside a published layout of the same job.

Prints a Markdown table. Exits 1 if a search fails, or if a published layout is faster.
"""

import argparse
import fnmatch
import json
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import measure_once
from speed import cells, print_heading, print_row


@dataclass(frozen=True)
class Job:
    step: str  # Flags of `gen transformer`.
    gpus: int
    cluster: str
    published: str = ""  # The flags of its layout.


JOBS = {
    # As Meta trained it.
    "405b_8192_h100": Job(
        "--model llama3-405b --global-batch 2048",
        8192,
        "dgx-h100",
        "--tp 8 --pp 16 --dp 64 --interleave 8 --sequence-parallel --distributed-optimizer",
    ),
    # NVIDIA's layout for 256 GPUs, with eight times the replicas.
    "deepseek_2048_gb200": Job(
        "--model deepseek-v3 --stack megatron --global-batch 16384",
        2048,
        "gb200-nvl72",
        "--pp 4 --dp 512 --ep 64 --interleave 4 --recompute mla_up_proj",
    ),
    "70b_1024_h100": Job(
        "--model llama3-70b --stack megatron --global-batch 2048", 1024, "dgx-h100"
    ),
    "70b_1024_h100_plain": Job("--model llama3-70b --global-batch 2048", 1024, "dgx-h100"),
    "70b_256_a100": Job("--model llama3-70b --global-batch 512", 256, "dgx-a100"),
    "qwen3_235b_512_b200": Job(
        "--model qwen3-235b-a22b --stack megatron --global-batch 2048", 512, "dgx-b200"
    ),
}


def published_ns(program: str, job: Job, folder: Path) -> float:
    generate = ["gen", "transformer", *shlex.split(f"{job.step} {job.published} -o w.json")]
    subprocess.run([program, *generate], cwd=folder, check=True, capture_output=True)
    run = shlex.split(f"run w.json --cluster {job.cluster} --free-network never --json -")
    done = subprocess.run([program, *run], cwd=folder, check=True, capture_output=True)
    return float(json.loads(done.stdout)["finish_ns"])


def time_search(name: str, program: str, cpu_limit: int, folder: Path) -> bool:
    job = JOBS[name]
    flags = shlex.split(f"{job.step} --gpus {job.gpus} --cluster {job.cluster} --json found.json")
    measurement = measure_once([program, "search", *flags], folder, cpu_limit)
    if measurement.failure:
        print_row([name, *cells(measurement), "", "", "", ""])
        return False
    found = json.loads((folder / "found.json").read_text())
    best = found["rows"][0]["finish_ns"]
    published = published_ns(program, job, folder) if job.published else None
    counts = [f"{found['counters'][key]:,}" for key in ("layouts", "simulated")]
    steps = [f"{ns / 1e9:.2f}" if ns else "" for ns in (best, published)]
    print_row([name, *cells(measurement), *counts, *steps])
    return published is None or published >= best


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rankcast", type=Path, default=Path(__file__).parents[1] / "build/bin/rankcast"
    )
    parser.add_argument("--only", nargs="+", default=["*"], help="names, with wildcards")
    parser.add_argument("--cpu-limit", type=int, default=600, help="seconds for each search")
    arguments = parser.parse_args()
    program = str(arguments.rankcast.resolve())
    names = [name for name in JOBS if any(fnmatch.fnmatch(name, p) for p in arguments.only)]
    columns = ["Job", "CPU s", "MiB", "Layouts", "Simulated", "First row s", "Published s"]
    print_heading("Searching", columns)
    with tempfile.TemporaryDirectory() as scratch:
        passed = [time_search(name, program, arguments.cpu_limit, Path(scratch)) for name in names]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
