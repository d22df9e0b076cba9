"""Fits sustained rates to published steps.

A step's time is nearly a product of powers of these rates. The powers come from a miniature of each
job, so that the whole job is simulated only once for each round of the fit.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from step_data import Step
from step_runs import TrainingJob, extend


@dataclass(frozen=True)
class Rate:
    """A figure of some presets' GPUs, or a speed flag of a stack."""

    name: str
    owners: tuple[str, ...]
    expected: float  # Before any step is seen: from the kernel tables, where they have it.
    spread: float = 0.2  # How far it may plausibly be from that, as a logarithm.
    most: float = 1

    def __str__(self) -> str:
        return f"{', '.join(self.owners)}: {self.name}"

    def concerns(self, job: TrainingJob) -> bool:
        precision = {"fp8_efficiency": "fp8", "fp4_efficiency": "fp4"}.get(self.name)
        if self.name == "expert_speed" and job.count("experts") == 1:
            return False
        is_owned = job.cluster.split(":")[0] in self.owners or job.flags.get("stack") in self.owners
        return is_owned and precision in (None, job.flags.get("precision"))

    def applied(self, job: TrainingJob, value: float) -> TrainingJob:
        if self.name.endswith("_speed"):
            return job.with_flags(**{self.name: value})
        return replace(job, figures={**job.figures, self.name: value})


Values = Mapping[Rate, float]

HOPPER = ("dgx-h100", "dgx-h200", "dgx-h800", "aws-p5")
B200, B300, GB200, GB300 = "dgx-b200", "dgx-b300", "gb200-nvl72", "gb300-nvl72"
MODERN_RATES = (
    Rate("gemm_efficiency", HOPPER, 0.8),
    Rate("fp8_efficiency", HOPPER, 0.67),
    Rate("attention_efficiency", HOPPER, 0.56, 0.1),
    Rate("memory_efficiency", HOPPER, 0.7, 0.15, 0.92),
    Rate("launch_interval", HOPPER, 25, 0.7, 200),
    # Transformer Engine's own products, backward ones included, were timed on this GPU.
    Rate("gemm_efficiency", (B200, B300), 0.52, 0.05),
    Rate("gemm_efficiency", (GB200,), 0.65, 0.1),
    Rate("gemm_efficiency", (GB300,), 0.65, 0.1),
    Rate("fp8_efficiency", (B200, B300), 0.59),
    Rate("fp8_efficiency", (GB200,), 0.57),
    Rate("fp8_efficiency", (GB300,), 0.57),
    Rate("fp4_efficiency", (B200, GB200), 0.5),
    Rate("fp4_efficiency", (B300, GB300), 0.5),
    Rate("attention_efficiency", (B200, GB200), 0.45, 0.1),
    Rate("attention_efficiency", (B300, GB300), 0.5, 0.15),
    Rate("memory_efficiency", (B200, B300, GB200, GB300), 0.7, 0.2, 0.92),
    Rate("launch_interval", (B200, B300), 25, 0.7, 200),
    Rate("launch_interval", (GB200, GB300), 25, 0.7, 200),
    Rate("expert_speed", ("megatron",), 1),
    Rate("product_speed", ("torchtitan",), 1),
    Rate("attention_speed", ("torchtitan",), 0.6, 0.4),
    Rate("product_speed", ("maxtext",), 1, most=1.2),
    Rate("memory_speed", ("maxtext",), 1, 0.4, 2),
    Rate("gemm_efficiency", ("mi300x",), 0.5),
    Rate("fp8_efficiency", ("mi300x",), 0.45),
)
EARLY_RATES = (
    Rate("product_speed", ("llm-foundry-2023",), 1),
    Rate("attention_speed", ("llm-foundry-2023",), 0.5, 0.5),
    Rate("memory_speed", ("llm-foundry-2023",), 1, 0.3),
    Rate("host_speed", ("llm-foundry-2023",), 1, 0.5, 3),
)
NUDGE = 0.08
# Errors beyond this count as absolute ones do, so that outliers do not steer the fit.
USUAL_ERROR = 0.03
# How many kinds of job a rate's expected value weighs as much as, at one spread from it.
PRIOR_WEIGHT = 0.7


def with_values(job: TrainingJob, values: Values) -> TrainingJob:
    for rate, value in values.items():
        job = rate.applied(job, value) if rate.concerns(job) else job
    return job


def miniature(job: TrainingJob) -> TrainingJob:
    """A few layers of one stage of a pipeline, with their share of the output."""
    if job.count("pp") == 1:
        return job
    layers = min(4, job.count("layers"))
    vocab = int(job.flags.get("vocab", 51_200)) * layers // job.count("layers")
    batch = 4 * job.count("dp") * job.count("micro_batch")
    small = job.with_flags(pp=1, interleave=1, layers=layers, vocab=vocab, global_batch=batch)
    return small.with_flags(schedule="1f1b", dense_layers=0, mtp=0, buckets=1)


@dataclass(frozen=True)
class Sensitivity:
    """How one step's error, as a logarithm, moves with the logarithm of each rate."""

    step: Step
    error: float
    powers: Mapping[Rate, float]


def sensitivity_of(program: Path, step: Step, values: Values) -> Sensitivity:
    job = with_values(step.job, values)
    small = miniature(job)
    base = extend(program, small).seconds
    powers = {
        rate: math.log(base / extend(program, rate.applied(small, value / math.exp(NUDGE))).seconds)
        / NUDGE
        for rate, value in values.items()
        if rate.concerns(job)
    }
    seconds = base if small is job else extend(program, job).seconds
    return Sensitivity(step, math.log(seconds / step.seconds), powers)


def solve(rows: Sequence[Sensitivity], values: Values) -> dict[Rate, float]:
    """Many rows are one job at several sizes, so each kind of job weighs about the same."""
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
        losses = np.sign(misses) * np.sqrt(weights * (np.sqrt(1 + misses**2) - 1))
        return np.concatenate([losses, PRIOR_WEIGHT**0.5 * (np.array(logs) - expected) / spreads])

    best = least_squares(residuals, np.minimum(now, most), bounds=(-np.inf, most))
    return {rate: float(f"{math.exp(log):.3g}") for rate, log in zip(values, best.x, strict=True)}


def sample_of(steps: Sequence[Step], most_of_a_kind: int) -> list[Step]:
    sample = []
    for kind in dict.fromkeys(step.kind for step in steps):
        alike = [step for step in steps if step.kind == kind]
        sample += alike[:: math.ceil(len(alike) / most_of_a_kind)]
    return sample


def fit(
    program: Path, sample: Sequence[Step], rates: Sequence[Rate], rounds: int = 3
) -> tuple[dict[Rate, float], dict[str, dict[Rate, float]]]:
    """The values, and for each family of models those that the last round gives without it."""
    values = {rate: rate.expected for rate in rates}
    for _ in range(rounds):
        start = values
        rows = [sensitivity_of(program, step, start) for step in sample]
        values = solve(rows, start)
    without = {
        family: solve([row for row in rows if row.step.family != family], start)
        for family in dict.fromkeys(step.family for step in sample)
    }
    return values, without
