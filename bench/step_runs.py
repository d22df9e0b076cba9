"""Forecasts a training job with `gen transformer` and `run`."""

import json
import math
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

DEFAULT_PROGRAM = Path(__file__).resolve().parent.parent / "build/bin/rankcast"
UNITS = {
    "peak_flops": " TFLOP/s",
    "peak_flops_fp8": " TFLOP/s",
    "kernel_latency": " us",
    "launch_interval": " us",
    "memory": " GiB",
    "memory_bandwidth": " GB/s",
}
PATIENCE_SECONDS = 30
SAVINGS = ("recompute_layers", "offload_layers")
# Overlap leaves the first and last buckets exposed, and slows the compute beside the others.
HIDDEN_SHARE = 0.5

Flags = Mapping[str, int | float | str | bool]


class NoForecastError(Exception):
    pass


class TooSlowError(NoForecastError):
    pass


@dataclass(frozen=True)
class TrainingJob:
    flags: Flags  # Of `gen transformer`, named as Python's keywords.
    cluster: str
    figures: Mapping[str, float]  # Replace those of the cluster's GPU, in UNITS.
    # A flag that counts layers, and whose value is not known. It is raised until the step fits.
    open_saving: str = ""

    def with_flags(self, **flags: int | float | str | bool) -> "TrainingJob":
        return replace(self, flags={**self.flags, **flags})

    def count(self, flag: str) -> int:
        return int(self.flags.get(flag, 1))

    def words(self) -> list[str]:
        words = []
        for name, value in self.flags.items():
            flag = "--" + name.replace("_", "-")
            if isinstance(value, bool):
                words.append(flag if value else f"{flag}=off")
            else:
                words += [flag, str(value)]
        return words


@dataclass(frozen=True)
class Forecast:
    seconds: float
    replica_seconds: float  # For which the mean rank waits on weights and gradients.
    allocated_gib: float
    fits: bool
    activations_to_shed: float  # The share of them that would have to go for the step to fit.


def call(program: Path, folder: str, *words: str) -> str:
    try:
        done = subprocess.run(
            [program, *words], cwd=folder, capture_output=True, text=True, timeout=PATIENCE_SECONDS
        )
    except subprocess.TimeoutExpired as error:
        raise TooSlowError(f"its simulation takes over {PATIENCE_SECONDS} s") from error
    if done.returncode != 0:
        raise NoForecastError(done.stderr.strip())
    return done.stdout


def cluster_text(base: str, figures: Mapping[str, float]) -> str:
    gpu = {name: f"{value:.5g}{UNITS.get(name, '')}" for name, value in figures.items()}
    return json.dumps({"base": base, "gpu": gpu}) if gpu else base


def simulate(program: Path, job: TrainingJob, *run_flags: str) -> Forecast:
    with tempfile.TemporaryDirectory() as folder:
        call(program, folder, "gen", "transformer", *job.words(), "-o", "step.json")
        cluster = cluster_text(job.cluster, job.figures)
        run = ["run", "step.json", "--cluster", cluster, "--free-network", "never", "--json", "-"]
        result = json.loads(call(program, folder, *run, *run_flags))
    training = result["training"]
    excess = training["memory_bytes"] - training["capacity_bytes"]
    return Forecast(
        result["finish_ns"] / 1e9,
        sum(part["ns"] for part in result["breakdown"] if part["part"] == "DP") / 1e9,
        training["allocated_bytes"] / 2**30,
        training["fits"],
        excess / training["activation_bytes"],
    )


def extend(program: Path, job: TrainingJob) -> Forecast:
    """Once a pipeline is full, each round of micro-batches adds the same time. So a long step is
    extended from two short ones, as is an interleaved step whose last round is not full."""
    at_once = job.count("dp") * job.count("micro_batch")
    micro_batches = job.count("global_batch") // at_once
    stages = job.count("pp")
    round_size = max(stages, 2)
    is_ragged = job.count("interleave") > 1 and micro_batches % stages != 0
    short = 2 * stages
    if micro_batches <= 2 * short + round_size and not is_ragged:
        return simulate(program, job)
    first, second = (
        simulate(program, job.with_flags(global_batch=count * at_once))
        for count in (short, short + round_size)
    )
    rounds = (micro_batches - short) / round_size
    return replace(
        second,
        seconds=first.seconds + rounds * (second.seconds - first.seconds),
        replica_seconds=first.replica_seconds
        + rounds * (second.replica_seconds - first.replica_seconds),
    )


def estimate_overlap(program: Path, job: TrainingJob) -> Forecast:
    """Collectives that meet no other traffic are far quicker to simulate."""
    apart = extend(program, job.with_flags(dp_overlap=False, gather_overlap=False))
    return replace(apart, seconds=apart.seconds - HIDDEN_SHARE * apart.replica_seconds)


def extend_layers(program: Path, job: TrainingJob) -> Forecast:
    """Under FSDP without a pipeline, each pair of layers adds the same time. Experts are timed on
    the replicas of one rack, since their rings are still too slow to simulate on several."""
    dp = job.count("dp")
    replica, least = job.count("tp") * job.count("cp"), job.count("ep") * job.count("etp")
    while (
        job.count("ep") > 1 and dp * replica > 72 and dp % 2 == 0 and dp // 2 * replica % least == 0
    ):
        dp //= 2
    batch = job.count("global_batch") // job.count("dp") * dp
    fewer = job.with_flags(dp=dp, global_batch=batch)
    if "shard_group" in job.flags:
        fewer = fewer.with_flags(
            shard_group=math.gcd(job.count("shard_group"), dp * job.count("cp"))
        )

    def with_layers(layers: int) -> TrainingJob:
        share = layers / job.count("layers")
        counts = {name: round(share * job.count(name)) for name in SAVINGS if name in job.flags}
        return fewer.with_flags(layers=layers, **counts)

    short = int(job.flags.get("dense_layers", 0)) + 2
    first, second = (extend(program, with_layers(count)).seconds for count in (short, short + 2))
    seconds = first + (second - first) * (job.count("layers") - short) / 2
    # The memory is the whole model's. It does not depend on the network, and this one is quick.
    one_round = job.with_flags(global_batch=job.count("dp") * job.count("micro_batch"))
    return replace(simulate(program, one_round, "--network-model", "ideal"), seconds=seconds)


def time_job(program: Path, job: TrainingJob) -> Forecast:
    """Rings that span racks are slow to simulate while other traffic shares their links."""
    stage_ranks = job.count("tp") * job.count("cp") * job.count("dp")
    spans_racks = "nvl72" in job.cluster and stage_ranks > 72
    if job.flags.get("fsdp") and job.count("pp") == 1:
        has_other_traffic = job.count("tp") * job.count("cp") * job.count("ep") > 1
        shortcut, is_costly = extend_layers, spans_racks and has_other_traffic
    elif job.flags.get("dp_overlap", True):
        shortcut, is_costly = estimate_overlap, spans_racks and job.count("ep") > 8
    else:
        return extend(program, job)
    try:
        return shortcut(program, job) if is_costly else extend(program, job)
    except TooSlowError:
        if is_costly:
            raise
        return shortcut(program, job)


def forecast(program: Path, job: TrainingJob) -> Forecast:
    result = time_job(program, job)
    stage_layers = job.count("layers") / job.count("pp")
    saved = 0
    while job.open_saving and saved < stage_layers and 0 < result.activations_to_shed < 1:
        saved += math.ceil(1.1 * result.activations_to_shed * (stage_layers - saved))
        result = time_job(program, job.with_flags(**{job.open_saving: saved}))
    return result
