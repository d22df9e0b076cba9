"""Published steps of the GPT-3 years, as flags of `rankcast gen transformer`."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from step_runs import Flags, TrainingJob

SELENE = "Megatron-LM on Selene"
ONE_NODE = "vTrain, one node"
SEVERAL_NODES = "vTrain, several nodes"
FSDP = {
    "a100_80gb": "FSDP, A100 80 GB",
    "a100_40gb": "FSDP, A100 40 GB",
    "h100_80gb": "FSDP, H100",
}
# Layers, width and heads of the MPT models. Their parameter counts are checked against the data.
MPT_SHAPES = {
    "125m": (12, 768, 12),
    "350m": (24, 1024, 16),
    "760m": (24, 1536, 12),
    "1b": (24, 2048, 16),
    "3b": (32, 2560, 20),
    "7b": (32, 4096, 32),
    "13b": (40, 5120, 40),
    "30b": (48, 7168, 56),
    "70b": (80, 8192, 64),
}
MPT_VOCAB = 50368


@dataclass(frozen=True)
class Step:
    series: str
    job: TrainingJob
    seconds: float
    for_fitting: bool = False
    family: str = ""  # Of its model, which a test of the fit leaves out whole.
    kind: str = ""  # Steps of one kind tell a fit much the same.
    allocated_gib: float | None = None


def flags_of(**values: str | int | bool) -> Flags:
    return {name: int(v) if isinstance(v, str) and v.isdigit() else v for name, v in values.items()}


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def selene_steps(folder: Path) -> Iterator[Step]:
    for row in read_rows(folder / "a100-selene__korthikanti-table5.csv"):
        flags = flags_of(
            layers=row["num_blocks"],
            hidden=row["hidden"],
            ffn=row["feedforward"],
            heads=row["attn_heads"],
            seq=row["seq_size"],
            tp=row["tensor_par"],
            pp=row["pipeline_par"],
            dp=row["data_par"],
            global_batch=row["batch_size"],
            micro_batch=row["microbatch_size"],
            interleave=row["pipeline_interleaving"],
            stack="megatron-2021",
            recompute="full" if row["activation_recompute"] == "full" else "selective",
            sequence_parallel=row["tensor_par_comm_type"] == "rs_ag",
        )
        yield Step(SELENE, TrainingJob(flags, "dgx-a100", {}), float(row["iteration_s"]))


def vtrain_step(series: str, row: dict[str, str], cluster: str, for_fitting: bool) -> Step:
    flags = flags_of(
        layers=row["# layers"],
        hidden=row["hidden size"],
        heads=row["attention heads"],
        seq=row["sequence length"],
        tp=row["tensor parallelism"],
        pp=row["pipeline parallelism"],
        dp=row["data parallelism"],
        global_batch=row["global batch"],
        micro_batch=row["micro batch"],
        stack="megatron-2021",
        recompute="full",
    )
    seconds = float(row["iteration time (ms)"]) / 1e3
    return Step(series, TrainingJob(flags, cluster, {}), seconds, for_fitting, kind=series)


def vtrain_steps(folder: Path) -> Iterator[Step]:
    """Fits on the 16-layer models of one node, and on the two smallest models of several."""
    for row in read_rows(folder / "a100__vtrain-single-node.csv"):
        yield vtrain_step(ONE_NODE, row, "dgx-a100", row["# layers"] == "16")
    for row in read_rows(folder / "a100__vtrain-multi-node.csv"):
        is_small = float(row["Parameters (billion)"]) < 20
        yield vtrain_step(SEVERAL_NODES, row, "dgx-a100:nics=4", is_small)


def fsdp_steps(folder: Path) -> Iterator[Step]:
    """Fits on three of the nine models. Leaves out 8-bit runs and those that keep whole weights."""
    for row in read_rows(folder / "fsdp__llm-foundry.csv"):
        if "fp8" in row["Precision"] or row["Sharding Strategy"] != "FULL_SHARD":
            continue
        layers, hidden, heads = MPT_SHAPES[row["Model"]]
        parameters = hidden * (12 * layers * hidden + MPT_VOCAB + int(row["SeqLen (T)"]))
        if abs(parameters / int(row["NumParams"]) - 1) > 0.01:
            raise ValueError(f"MPT {row['Model']} does not have {row['NumParams']} parameters")
        flags = flags_of(
            layers=layers,
            hidden=hidden,
            heads=heads,
            vocab=MPT_VOCAB,
            seq=row["SeqLen (T)"],
            stack="llm-foundry-2023",
            dp=row["# GPUs"],
            global_batch=row["GlobalBatchSize"],
            micro_batch=row["MicroBatchSize"],
            recompute="full" if row["Activation Checkpointing"] == "True" else "none",
        )
        gpu = row["GPU"]
        cluster = "dgx-h100" if gpu.startswith("h100") else "dgx-a100"
        yield Step(
            FSDP[gpu],
            TrainingJob(flags, cluster, {"memory_bandwidth": 1555} if gpu == "a100_40gb" else {}),
            int(row["GlobalBatchSize (T)"]) / float(row["Throughput (T/s)"]),
            for_fitting=gpu != "a100_40gb" and row["Model"] in ("350m", "3b", "13b"),
            kind=FSDP[gpu],
        )


def read_steps(corpus: Path) -> list[Step]:
    folder = corpus / "data" / "steps"
    return [*selene_steps(folder), *vtrain_steps(folder), *fsdp_steps(folder)]
