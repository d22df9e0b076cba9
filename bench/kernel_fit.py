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


def sums(folder: Path, gpu: str) -> Iterator[Timing]:
    """The table's norms and activations are untuned kernels, which reach half of this rate."""
    for row in read_rows(folder / "layer_ops_vidur.csv"):
        if row["gpu"] == gpu and row["op"] == "add":
            kernel = {"Kind": "memory", "Bytes": 6 * int(row["tokens"]) * int(row["hidden"])}
            yield Timing("element-wise sum", (kernel,), float(row["time_us"]))


def training_products(folder: Path) -> Iterator[Timing]:
    for row in read_rows(folder / "b200_transformer_engine.csv"):
        if row["op"] == "matmul":
            shape = dict(item.split("=") for item in row["shape"].split())
            m, n, k = (int(shape[side]) for side in "mnk")
            # A weight's gradient is both read and written.
            output = (4 if shape["out_dtype"] == "fp32" else 2) * (
                2 if shape["layout"] == "NT" else 1
            )
            product = {"Kind": "gemm", "M": m, "N": n, "K": k, "OutputType": output}
            rate = float(row["share_of_2250_tflops"]) * 2250e6
            yield Timing("bf16 product", (product,), 2 * m * n * k / rate)


def sample_of(timings: Sequence[Timing]) -> tuple[list[Timing], list[Timing]]:
    """Evenly spaced rows of each class to fit, and as many others to score."""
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
    """Those figures that these kernels depend on."""
    from scipy.optimize import least_squares

    usual = forecasts(program, gpu, timings, START)
    names = [
        name
        for name, value in START.items()
        if forecasts(program, gpu, timings, START | {name: value / 2}) != usual
    ]

    def residuals(values: Sequence[float]) -> list[float]:
        times = forecasts(program, gpu, timings, dict(zip(names, values, strict=True)))
        return [math.log(time / t.microseconds) for time, t in zip(times, timings, strict=True)]

    start = [START[name] for name in names]
    most = [1 if name.endswith("efficiency") else 1000 for name in names]
    best = least_squares(
        residuals,
        start,
        bounds=(0.01, most),
        x_scale=start,
        diff_step=0.02,
        loss="soft_l1",
        f_scale=0.05,
        max_nfev=10,
    )
    return dict(zip(names, best.x, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="the folder that holds data/modern")
    parser.add_argument("--rankcast", type=Path, default=DEFAULT_PROGRAM)
    arguments = parser.parse_args()
    program = arguments.rankcast.resolve()
    folder = arguments.corpus / "data/modern/kernels"
    tables = [
        (gpu, "inference", [*products(folder, gpu), *attention(folder, gpu), *sums(folder, gpu)])
        for gpu in PRESETS
    ]
    for gpu, use, timings in [*tables, ("B200", "training", list(training_products(folder)))]:
        fitted, others = sample_of(timings)
        figures = fit(program, gpu, fitted)
        print(f"{gpu}, {use}:", ", ".join(f"{name} {value:.3g}" for name, value in figures.items()))
        errors: dict[str, list[float]] = {}
        for time, timing in zip(forecasts(program, gpu, others, figures), others, strict=True):
            errors.setdefault(timing.kind, []).append(abs(time / timing.microseconds - 1))
        print("  " + ", ".join(f"{kind} {fmean(e):.1%} ({len(e)})" for kind, e in errors.items()))


if __name__ == "__main__":
    main()
