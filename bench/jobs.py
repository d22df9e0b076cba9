#!/usr/bin/env python3
"""Times sixteen jobs of 512 GPUs each, on 8,192 GPUs with 2:1 oversubscription.

Each mix of jobs runs with each placement, and its jobs also run apart, one `run` each. Prints a
Markdown table, and exits 1 if a run fails.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import measure_once
from speed import cells, print_heading, print_row

JOBS = 16
CLUSTER = "dgx-h100:nodes=1024,oversubscription=2"
DENSE = "--model llama3-70b --tp 8 --pp 4 --dp 16 --sequence-parallel --distributed-optimizer"
STEPS = {
    "dense": f"{DENSE} --global-batch 256",
    "jitter": f"{DENSE} --global-batch 256 --jitter 0.03",
    "large": "--model llama3-405b --tp 8 --pp 16 --dp 4 --sequence-parallel --global-batch 128",
    "fsdp": "--model llama3-8b --dp 512 --fsdp --global-batch 512",
    "experts": "--model mixtral-8x22b --tp 2 --pp 4 --dp 64 --ep 8 --global-batch 512",
}
MIXES = {name: [name] for name in STEPS} | {"mixed": list(STEPS)}


def time_mix(name: str, arguments: argparse.Namespace, folder: Path) -> bool:
    """Prints the mix's row, and returns whether all its runs ended."""
    program = str(arguments.rankcast.resolve())
    steps = [MIXES[name][job % len(MIXES[name])] for job in range(JOBS)]

    def run(workload: str) -> list[str]:
        return [program, "run", workload, "--cluster", CLUSTER]

    alone = {}
    for step in MIXES[name]:
        generate = [program, "gen", "transformer", *STEPS[step].split(), "-o", f"{step}.json"]
        subprocess.run(generate, cwd=folder, check=True, capture_output=True)
        alone[step] = measure_once(run(f"{step}.json"), folder, arguments.cpu_limit)
    together = []
    for placement in arguments.placements:
        jobs = [
            {"workload": f"{step}.json", "gpus": placement, "start": f"{37 * job} ms"}
            for job, step in enumerate(steps)
        ]
        (folder / "jobs.yaml").write_text(json.dumps({"format": 1, "jobs": jobs}))
        together.append(measure_once(run("jobs.yaml"), folder, arguments.cpu_limit))
    apart = sum(alone[step].cpu_seconds for step in steps)
    print_row([name, f"{apart:.3f}", *(cell for one in together for cell in cells(one))])
    return not any(one.failure for one in [*alone.values(), *together])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rankcast", type=Path, default=Path(__file__).parents[1] / "build/bin/rankcast"
    )
    parser.add_argument("--only", nargs="+", choices=MIXES, default=list(MIXES))
    parser.add_argument("--placements", nargs="+", default=["packed", "spread", "random"])
    parser.add_argument("--cpu-limit", type=int, default=120, help="seconds for each run")
    arguments = parser.parse_args()
    columns = [heading for one in arguments.placements for heading in (f"{one.title()} s", "MiB")]
    print_heading("Sixteen jobs", ["Jobs", "Apart s", *columns])
    with tempfile.TemporaryDirectory() as folder:
        ended = [time_mix(name, arguments, Path(folder)) for name in arguments.only]
    return 0 if all(ended) else 1


if __name__ == "__main__":
    sys.exit(main())
