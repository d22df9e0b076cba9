#!/usr/bin/env python3
"""Captures torchtitan's Llama 3 runs, and compares their forecasts with its published steps.

Give it a Python that has the pinned torch, torchtitan 0.2.2, torchao and tokenizers below 1.
A capture that is already in the folder is only forecast again. Prints a Markdown table.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from modern_steps import FIGURES
from speed import print_heading, print_row
from step_runs import DEFAULT_PROGRAM, call, cluster_text

CLUSTER = cluster_text("dgx-h100", FIGURES["H100-500W"])
LENGTH = 8192
OLDER_ATTENTION_SPEED = 0.6  # As a capture gives it.
COMMON = f"""--model.name=llama3 --model.hf_assets_path=tokenizer --training.seq_len={LENGTH}
    --training.dataset=c4_test --training.dataset_path=corpus --metrics.log_freq=10"""
SMALL = """--model.flavor=8B --activation_checkpoint.mode=selective
    --activation_checkpoint.selective_ac_option=op"""
LARGE = "--model.flavor=70B --activation_checkpoint.mode=full"
COMPILED = " --compile.enable"
FP8 = """ --compile.enable --model.converters=quantize.linear.float8
    --quantize.linear.float8.enable_fsdp_float8_all_gather
    --quantize.linear.float8.precompute_float8_dynamic_scale_for_fsdp"""
STAGES = " --parallelism.pipeline_parallel_degree=4 --parallelism.pipeline_parallel_schedule=1F1B"


@dataclass(frozen=True)
class Case:
    flags: str
    ranks: int
    tp: int
    batch: int
    tokens_per_second: float = 0  # Of one GPU, as published.
    reserved_gib: float = 0


# From benchmarks/ in github.com/pytorch/torchtitan, of December 2024 and June 2025.
CASES = {
    "8b-8": Case(SMALL, 8, 1, 2, 5762, 82.4),
    "8b-128": Case(SMALL, 128, 1, 2, 5605, 67.0),
    "8b-8-compiled": Case(SMALL + COMPILED, 8, 1, 2, 6667, 77.0),
    "8b-128-compiled": Case(SMALL + COMPILED, 128, 1, 2, 6514, 62.0),
    "8b-64-tp-compiled": Case(SMALL + COMPILED, 64, 8, 12, 4378),
    "70b-256-tp-compiled": Case(LARGE + COMPILED, 256, 8, 16, 597.3),
    "8b-8-fp8": Case(SMALL + FP8, 8, 1, 2, 8532, 76.8),
    "70b-1024-tp-pp": Case(LARGE + STAGES, 1024, 8, 8),
}


def write_text_and_tokenizer(folder: Path) -> None:
    """Only the number of tokens matters."""
    for name in ("corpus", "tokenizer"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    if not (folder / "corpus/data.json").exists():
        (folder / "corpus/data.json").write_text((json.dumps({"text": "a " * 2000}) + "\n") * 512)
    vocabulary = {"[UNK]": 0, "a": 1}
    model = {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"}
    tokenizer = {"version": "1.0", "pre_tokenizer": {"type": "Whitespace"}, "model": model}
    (folder / "tokenizer/tokenizer.json").write_text(json.dumps(tokenizer))


def resident_bytes(process: int) -> int:
    """With that of its children."""
    try:
        pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
    except OSError:  # It has just ended.
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") + sum(resident_bytes(int(c)) for c in children)


def capture(program: Path, python: str, folder: Path, name: str) -> None:
    """Writes the step, and beside it what the capture cost."""
    case = CASES[name]
    command = [str(program), "capture", "--ranks", str(case.ranks), "--cluster", CLUSTER]
    command += ["-o", f"{name}.json", "--", python, "-m", "torchtitan.train"]
    command += [*COMMON.split(), *case.flags.split(), f"--training.local_batch_size={case.batch}"]
    command += [f"--parallelism.tensor_parallel_degree={case.tp}"]
    environment = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "cache")}
    environment["PYTORCH_ALLOC_CONF"] = "expandable_segments:False"  # As in 2024.
    before, peak = os.times(), 0
    with (folder / f"{name}.log").open("w") as log:
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        while child.poll() is None:
            peak = max(peak, resident_bytes(child.pid))
            time.sleep(0.2)
    if child.returncode != 0:
        raise SystemExit(f"the capture failed; see {log.name}")
    seconds = sum(os.times()[2:4]) - sum(before[2:4])
    (folder / f"{name}.cost").write_text(f"{seconds:.0f} {peak / 2**30:.1f}")


def with_older_attention(folder: Path, name: str) -> str:
    """The published runs used FlashAttention 2, where today's torchtitan picks cuDNN."""
    step = json.loads((folder / f"{name}.json").read_text())
    for kernels in step["kernel_lists"]:
        for kernel in kernels:
            if kernel["Kind"].startswith("attention"):
                kernel["Speed"] = OLDER_ATTENTION_SPEED
    (folder / f"{name}-flash.json").write_text(json.dumps(step))
    return f"{name}-flash"


def forecast_of(program: Path, folder: Path, name: str) -> tuple[float, float]:
    """The step's seconds, and its reserved GiB."""
    run = ["run", f"{name}.json", "--cluster", CLUSTER, "--json", "-"]
    result = json.loads(call(program, str(folder), *run))
    return result["finish_ns"] / 1e9, result["training"]["memory_bytes"] / 2**30


def beside(forecast: float, published: float) -> list[str]:
    if not published:
        return ["", f"{forecast:.3g}"]
    return [f"{published:.3g}", f"{forecast:.3g} ({forecast / published - 1:+.1%})"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--program", type=Path, default=DEFAULT_PROGRAM)
    options = parser.parse_args()
    folder, program = options.folder.resolve(), options.program.resolve()
    write_text_and_tokenizer(folder)
    columns = ["Run", "Step, s", "Forecast", "With FlashAttention 2", "Reserved GiB", "Forecast"]
    print_heading("torchtitan's Llama 3", [*columns, "CPU s", "Host GiB"])
    errors = []
    for name in options.cases:
        case = CASES[name]
        if not (folder / f"{name}.json").exists():
            capture(program, os.path.abspath(options.python), folder, name)
        seconds, reserved = forecast_of(program, folder, name)
        older, _ = forecast_of(program, folder, with_older_attention(folder, name))
        published = 0.0
        if case.tokens_per_second:
            published = case.batch * LENGTH / case.tp / case.tokens_per_second
            errors.append((abs(seconds / published - 1), abs(older / published - 1)))
        times = [*beside(seconds, published), beside(older, published)[1]]
        cost = (folder / f"{name}.cost").read_text().split()
        print_row([name, *times, *beside(reserved, case.reserved_gib), *cost])
    if errors:
        plain, flash = map(statistics.mean, zip(*errors, strict=True))
        print(f"\nThe mean error of the step is {plain:.1%}, or {flash:.1%} with FlashAttention 2.")


if __name__ == "__main__":
    main()
