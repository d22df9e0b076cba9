#!/usr/bin/env python3
"""Times training steps at packet level, and measures the error of --skip-steady-states."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import measure_once
from packet_data import workload_of
from speed import print_heading, print_row

MIB = 1 << 20
CPU_LIMIT = 600
PACKETS = ["--network-model", "packet", "--json", "result.json"]
LLAMA = "--model llama3-70b --tp 8 --pp 4 --dp 32 --sequence-parallel --distributed-optimizer"
STEPS = {
    "70b_1024": f"{LLAMA} --global-batch 1024",
    "70b_1024_interleaved": f"{LLAMA} --global-batch 1024 --interleave 5",
}
TRAFFIC = {
    "incast": [(sender, 0, 512 * MIB * (1 + sender % 2)) for sender in range(1, 16, 3)],
    "permutation": [(sender, (sender + 5) % 16, 1024 * MIB) for sender in range(16)],
}
TRANSPORTS = {
    **{name: {"congestion_control": name} for name in ["none", "dcqcn", "dctcp", "hpcc", "timely"]},
    "nscc": {"protocol": "ultra-ethernet"},
}


def run(command: list[str], folder: Path) -> tuple[float, float, list[float]]:
    """Returns the CPU seconds, the peak MiB and each rank's finish."""
    measurement = measure_once([*command, *PACKETS], folder, CPU_LIMIT)
    if measurement.failure:
        sys.exit(measurement.failure)
    ranks = json.loads((folder / "result.json").read_text())["ranks"]
    return measurement.cpu_seconds, measurement.peak_mib, [rank["finish_ns"] for rank in ranks]


def time_steps(program: str, folder: Path) -> None:
    print_heading("Steps on dgx-h100", ["Case", "Step s", "CPU s", "MiB"])
    for name, flags in STEPS.items():
        generate = [program, "gen", "transformer", *flags.split(), "-o", "step.json"]
        subprocess.run(generate, cwd=folder, check=True, capture_output=True)
        seconds, mib, ends = run([program, "run", "step.json", "--cluster", "dgx-h100"], folder)
        print_row([name, f"{max(ends) / 1e9:.3f}", f"{seconds:.1f}", f"{mib:.0f}"])


def measure_skipping(program: str, folder: Path) -> None:
    columns = ["Traffic", "Control", "Last finish", "Worst rank", "Times as fast"]
    print_heading("--skip-steady-states against the exact run", columns)
    command = [program, "run", "traffic.json", "--cluster", "cluster.yaml"]
    for traffic, messages in TRAFFIC.items():
        (folder / "traffic.json").write_text(json.dumps(workload_of(16, messages)))
        for control, transport in TRANSPORTS.items():
            cluster = {"base": "fat-tree:16,leaf=4", "transport": transport}
            (folder / "cluster.yaml").write_text(json.dumps(cluster))
            exact_seconds, _, exact = run(command, folder)
            seconds, _, rough = run([*command, "--skip-steady-states"], folder)
            worst = max((a / b - 1 for a, b in zip(rough, exact, strict=True) if b), key=abs)
            errors = [f"{max(rough) / max(exact) - 1:+.1%}", f"{worst:+.1%}"]
            print_row([traffic, control, *errors, f"{exact_seconds / seconds:.1f}"])


def main() -> None:
    parts = {"steps": time_steps, "skipping": measure_skipping}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--rankcast", type=Path, default=Path("build/bin/rankcast"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[options.part](str(options.rankcast.resolve()), Path(scratch))


if __name__ == "__main__":
    main()
