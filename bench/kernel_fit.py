"""Fits the compute model to tables of single kernels, which are timed in short bursts.

python bench/kernel_fit.py CORPUS
"""

import argparse
import json
import math
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from step_data import read_rows
from step_runs import DEFAULT_PROGRAM, call, cluster_text

PRESETS = {"A100": "dgx-a100", "H100": "dgx-h100", "B200": "dgx-b200", "GB200": "gb200-nvl72"}
TYPES = {"bfloat16": "bf16", "fp8": "fp8", "nvfp4": "fp4"}
START = {
    "gemm_efficiency": 0.7,
    "fp8_efficiency": 0.6,
    "fp4_efficiency": 0.5,
    "attention_efficiency": 0.5,
    "softmax_width": 100,
    "memory_efficiency": 0.7,
    "kernel_latency": 4,
}
ROWS_OF_A_CLASS = 120
SMALLEST_SIDE = 1024  # Training has few smaller products or sequences.


@dataclass(frozen=True)
class Timing:
    kind: str
    kernels: tuple[Mapping[str, object], ...]
    microseconds: float


def products(folder: Path, gpu: str) -> Iterator[Timing]:
    for row in read_rows(folder / "gemm.csv"):
        m, n, k = (int(row[side]) for side in "mnk")
        if row["gpu"] == gpu and row["dtype"] in TYPES and min(m, n, k) >= SMALLEST_SIDE:
            kind = TYPES[row["dtype"]]
            product = {"Kind": "gemm", "M": m, "N": n, "K": k, "InputType": kind}
            # These are inference layers, which first make their input narrow.
            cast = () if kind == "bf16" else ({"Kind": "memory", "Bytes": 3 * m * k},)
            yield Timing(f"{kind} product", (*cast, product), float(row["time_us"]))


def attention(folder: Path, gpu: str) -> Iterator[Timing]:
    for row in read_rows(folder / "attention_forward.csv"):
        batch, seq, heads, kv_heads, size = (
            int(row[key]) for key in ("batch", "seq", "heads", "kv_heads", "head_dim")
        )
        if row["gpu"] == gpu and row["window"] == "0" and seq > SMALLEST_SIDE:
            kernel = {
                "Kind": "attention",
                "M": seq,
                "N": seq // 2,
                "K": size,
                "Batch": batch * heads,
                "InputType": TYPES[row["dtype"]],
                "FLOPs": 2 * batch * heads * seq * seq * size,
                "Bytes": 4 * batch * seq * (heads + kv_heads) * size,
            }
            yield Timing(f"{TYPES[row['dtype']]} attention", (kernel,), float(row["time_us"]))


def elementwise(folder: Path, gpu: str) -> Iterator[Timing]:
    for row in read_rows(folder / "layer_ops_vidur.csv"):
        hidden, ffn = int(row["hidden"]), int(row["ffn"]) // int(row["tp"])
        width = {"input_layernorm": 4 * hidden, "add": 6 * hidden, "mlp_act": 6 * ffn}
        if row["gpu"] == gpu and row["op"] in width:
            kernel = {"Kind": "memory", "Bytes": int(row["tokens"]) * width[row["op"]]}
            yield Timing("element-wise", (kernel,), float(row["time_us"]))


def sample_of(folder: Path, gpu: str) -> tuple[list[Timing], list[Timing]]:
    """Evenly spaced rows of each class to fit, and as many others to score."""
    timings = [*products(folder, gpu), *attention(folder, gpu), *elementwise(folder, gpu)]
    sample = []
    for kind in dict.fromkeys(timing.kind for timing in timings):
        rows = [timing for timing in timings if timing.kind == kind]
        sample += rows[:: math.ceil(len(rows) / (2 * ROWS_OF_A_CLASS)) | 1]
    return sample[::2], sample[1::2]


def forecasts(
    program: Path, gpu: str, timings: Sequence[Timing], figures: Mapping[str, float]
) -> list[float]:
    """Microseconds. Each timing is the work of one rank."""
    programs = [
        {"Ranks": rank, "workload_graph": [{"ID": 0, "NodeType": "Compute", "Kernels": t.kernels}]}
        for rank, t in enumerate(timings)
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "w.json").write_text(json.dumps({"format": 1, "programs": programs}))
        cluster = cluster_text(PRESETS[gpu], figures)
        result = json.loads(
            call(program, folder, "run", "w.json", "--cluster", cluster, "--json", "-")
        )
    return [rank["finish_ns"] / 1e3 for rank in result["ranks"]]


def fit(program: Path, gpu: str, timings: Sequence[Timing]) -> dict[str, float]:
    from scipy.optimize import least_squares

    def residuals(values: Sequence[float]) -> list[float]:
        times = forecasts(program, gpu, timings, dict(zip(START, values, strict=True)))
        return [math.log(time / t.microseconds) for time, t in zip(times, timings, strict=True)]

    start = list(START.values())
    most = [1 if name.endswith("efficiency") else 1000 for name in START]
    best = least_squares(
        residuals,
        start,
        bounds=(0.01, most),
        x_scale=start,
        diff_step=0.02,
        loss="soft_l1",
        f_scale=0.05,
        max_nfev=6,
    )
    return dict(zip(START, best.x, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="the folder that holds data/modern")
    parser.add_argument("--rankcast", type=Path, default=DEFAULT_PROGRAM)
    arguments = parser.parse_args()
    program = arguments.rankcast.resolve()
    for gpu in PRESETS:
        fitted, others = sample_of(arguments.corpus / "data/modern/kernels", gpu)
        figures = fit(program, gpu, fitted)
        moved = {name: v for name, v in figures.items() if not math.isclose(v, START[name])}
        print(gpu, ", ".join(f"{name} {value:.3g}" for name, value in moved.items()))
        errors: dict[str, list[float]] = {}
        for time, timing in zip(forecasts(program, gpu, others, figures), others, strict=True):
            errors.setdefault(timing.kind, []).append(abs(time / timing.microseconds - 1))
        print("  " + ", ".join(f"{kind} {fmean(e):.1%} ({len(e)})" for kind, e in errors.items()))


if __name__ == "__main__":
    main()
