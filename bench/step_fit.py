"""Fits sustained rates to published steps.

A step's time is nearly a product of powers of these rates. The powers come from a miniature of each
job, so that the whole job need be simulated only once. A fit is one such round, from the values
that the presets and stacks have now.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from step_data import Step
from step_runs import TrainingJob, simulate

SOURCES = Path(__file__).resolve().parent.parent / "src"
BACKWARD_ATTENTION = 0.8  # Of the forward efficiency, in the training kernels of H800 and B200.


@dataclass(frozen=True)
class Rate:
    """A figure of some presets' GPUs, or a speed flag of a stack."""

    name: str
    owners: tuple[str, ...]  # The first states the value, and the others have the same.
    expected: float  # Before any step is seen: from the kernel tables, where they have it.
    spread: float = 0.2  # How far it may plausibly be from that, as a logarithm.
    most: float = 1

    def __str__(self) -> str:
        return f"{', '.join(self.owners)}: {self.name}"

    @property
    def is_flag(self) -> bool:
        return self.name.endswith("_speed")

    def present_value(self) -> float:
        folder = "workload/generator/stacks" if self.is_flag else "cluster/load/presets"
        text = (SOURCES / folder / f"{self.owners[0]}.yaml").read_text().replace("-", "_")
        stated = re.search(rf"^ *{self.name}: ([\d.]+)", text, re.MULTILINE)
        return float(stated[1]) if stated else 1

    def concerns(self, job: TrainingJob) -> bool:
        precision = {"fp8_efficiency": "fp8", "fp4_efficiency": "fp4"}.get(self.name)
        if self.name == "expert_speed" and job.count("experts") == 1:
            return False
        if self.name in job.flags:
            return False
        is_owned = job.cluster.split(":")[0] in self.owners or job.flags.get("stack") in self.owners
        return is_owned and precision in (None, job.flags.get("precision"))

    def applied(self, job: TrainingJob, value: float) -> TrainingJob:
        if self.is_flag:
            return job.with_flags(**{self.name: value})
        figures = {**job.figures, self.name: value}
        if self.name == "attention_efficiency":
            figures["attention_backward_efficiency"] = BACKWARD_ATTENTION * value
        return replace(job, figures=figures)


Values = Mapping[Rate, float]

HOPPER = ("dgx-h100", "dgx-h200", "dgx-h800", "aws-p5")
B200, B300, GB200, GB300 = "dgx-b200", "dgx-b300", "gb200-nvl72", "gb300-nvl72"
BLACKWELL = (B200, B300, GB200, GB300)
MODERN_RATES = (
    Rate("gemm_efficiency", HOPPER, 0.78, 0.15),
    Rate("fp8_efficiency", HOPPER, 0.7, 0.15),
    Rate("attention_efficiency", HOPPER, 0.6, 0.1),
    Rate("memory_efficiency", HOPPER, 0.8, 0.1, 0.92),
    Rate("launch_interval", HOPPER, 45, 0.3, 200),
    # Transformer Engine's own products, backward ones included, were timed on this GPU.
    Rate("gemm_efficiency", (B200, B300), 0.52, 0.08),
    Rate("gemm_efficiency", (GB200,), 0.62, 0.12),
    Rate("gemm_efficiency", (GB300,), 0.65, 0.12),
    Rate("fp8_efficiency", (B200, B300), 0.58),
    Rate("fp8_efficiency", (GB200,), 0.6),
    Rate("fp8_efficiency", (GB300,), 0.65),
    Rate("fp4_efficiency", (B200,), 0.47),
    Rate("fp4_efficiency", (GB200,), 0.47),
    Rate("fp4_efficiency", (GB300, B300), 0.45),
    Rate("attention_efficiency", (B200, GB200), 0.52, 0.1),
    Rate("attention_efficiency", (B300, GB300), 0.6, 0.15),
    Rate("memory_efficiency", BLACKWELL, 0.75, 0.12, 0.92),
    Rate("launch_interval", (B200, B300), 45, 0.3, 200),
    Rate("launch_interval", (GB200, GB300), 55, 0.3, 200),
    Rate("overlap_slowdown", HOPPER + BLACKWELL, 0.1, 0.7),
    Rate("gemm_efficiency", ("mi300x",), 0.48),
    Rate("fp8_efficiency", ("mi300x",), 0.4, 0.3),
    Rate("expert_speed", ("megatron", "automodel"), 0.9),
    Rate("product_speed", ("torchtitan",), 1, 0.15),
    Rate("attention_speed", ("torchtitan",), 0.6, 0.3),
    Rate("memory_speed", ("maxtext",), 1, 0.4, 2),
    Rate("product_speed", ("nanotron",), 1, 0.15),
    Rate("host_speed", ("nanotron",), 0.5, 0.7),
)
EARLY_RATES = (
    Rate("gemm_efficiency", ("dgx-a100",), 0.8, 0.15, 0.85),  # Short bursts reach 0.89.
    Rate("memory_efficiency", ("dgx-a100",), 0.8, 0.15, 0.92),
    Rate("kernel_latency", ("dgx-a100",), 8, 0.7, 50),
    Rate("launch_interval", ("dgx-a100",), 45, 0.3, 200),
    Rate("overlap_slowdown", ("dgx-a100",), 0.1, 0.7),
    Rate("product_speed", ("llm-foundry-2023",), 1),
    Rate("attention_speed", ("llm-foundry-2023",), 0.5, 0.5),
)
NUDGE = 0.08
# Errors beyond this count as absolute ones do, so that outliers do not steer the fit.
USUAL_ERROR = 0.04
# How many kinds of job a rate's expected value weighs as much as, at one spread from it.
PRIOR_WEIGHT = 0.7


def with_values(job: TrainingJob, values: Values) -> TrainingJob:
    for rate, value in values.items():
        job = rate.applied(job, value) if rate.concerns(job) else job
    return job


def miniature(job: TrainingJob) -> TrainingJob:
    """A few layers with their share of the output, on few replicas, without a pipeline."""
    layers = min(4, job.count("layers"))
    vocab = int(job.flags.get("vocab", 51_200)) * layers // job.count("layers")
    for_experts = job.count("ep") * job.count("etp") // (job.count("tp") * job.count("cp"))
    is_sharded = job.flags.get("fsdp") and job.count("pp") == 1
    dp = min(job.count("dp"), max(for_experts, 8 if is_sharded else 1))
    flags = {**job.flags, "pp": 1, "interleave": 1, "schedule": "1f1b", "dp": dp, "mtp": 0}
    flags |= {"layers": layers, "vocab": vocab, "dense_layers": 0}
    flags |= {"global_batch": 8 * dp * job.count("micro_batch")}
    if not is_sharded:
        flags |= {"dp_overlap": False, "gather_overlap": False, "fsdp": False}
    flags.pop("shard_group", None)
    return replace(job, flags=flags)


def powers_of(program: Path, small: TrainingJob, values: Values) -> dict[Rate, float]:
    """How the logarithm of a job's time moves with that of each rate."""
    base = simulate(program, small).seconds
    powers = {}
    for rate, value in values.items():
        if rate.concerns(small):
            nudged = simulate(program, rate.applied(small, value / math.exp(NUDGE)))
            powers[rate] = math.log(base / nudged.seconds) / NUDGE
    return powers


@dataclass(frozen=True)
class Sensitivity:
    step: Step
    error: float  # As a logarithm.
    powers: Mapping[Rate, float]


def solve(rows: Sequence[Sensitivity], values: Values) -> dict[Rate, float]:
    """Many rows are one job at several sizes, so a kind of job weighs as the root of its rows."""
    import numpy as np
    from scipy.optimize import least_squares

    alike = Counter(row.step.kind for row in rows)
    weights = np.array([alike[row.step.kind] ** -0.5 for row in rows])
    errors = np.array([row.error for row in rows])
    powers = np.array([[row.powers.get(rate, 0) for rate in values] for row in rows])
    now = np.log(list(values.values()))
    expected, most = np.log([[rate.expected, rate.most] for rate in values]).T
    spreads = np.array([rate.spread for rate in values])

    def residuals(logs: Sequence[float]) -> object:
        misses = (errors + powers @ (np.array(logs) - now)) / USUAL_ERROR
        losses = misses * np.sqrt(weights / (np.sqrt(1 + misses**2) + 1))
        return np.concatenate([losses, PRIOR_WEIGHT**0.5 * (np.array(logs) - expected) / spreads])

    best = least_squares(residuals, np.minimum(now, most), bounds=(-np.inf, most))
    return {rate: float(f"{math.exp(log):.3g}") for rate, log in zip(values, best.x, strict=True)}
