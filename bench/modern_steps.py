"""Turns a row of data/modern/steps into flags, from the columns that describe the job alone."""

import math
import re
from collections.abc import Mapping
from pathlib import Path

from step_data import Step, read_rows
from step_runs import NoForecastError, TrainingJob

Row = Mapping[str, str]
FlagValues = dict[str, int | float | str | bool]

PRESETS = {
    "A100": "dgx-a100",
    "H100": "dgx-h100",
    "H100-500W": "dgx-h100",
    "H200": "dgx-h200",
    "H800": "dgx-h800",
    "B200": "dgx-b200",
    "B300": "dgx-b300",
    "GB200": "gb200-nvl72",
    "GB300": "gb300-nvl72",
    "MI300X": "mi300x",
}
# This part has other memory, and is taken to hold four fifths of the usual clock.
FIGURES = {
    "H100-500W": {"memory": 95, "memory_bandwidth": 2400, "peak_flops": 790, "peak_flops_fp8": 1580}
}
NIC_GIGABITS = {"dgx-a100": 200, "dgx-b300": 800}
STACKS = {
    "megatron": "megatron",
    "torchtitan": "torchtitan",
    "fms-fsdp": "torchtitan",
    "automodel": "automodel",
    "maxtext": "maxtext",
}
# The columns leave out biases, norms and routing limits. A vocabulary tells a model's family.
FAMILIES = {
    129_280: "deepseek-v3",
    151_936: "qwen3-8b",
    201_088: "gpt-oss-120b",
    256_000: "nemotron4-15b",
}
RECOMPUTE = {
    "all_but_qkv": "mlp,layernorm,core_attn",
}
SCALINGS = {"delayed", "tensorwise", "rowwise", "blockwise", "mxfp8", "nvfp4"}
MODULES = {
    "none",
    "full",
    "selective",
    "selective_op",
    "core_attn",
    "layernorm",
    "mla_up_proj",
    "mlp",
    "mlp_up",
    "moe",
    "moe_act",
}


def number(row: Row, column: str, otherwise: int = 0) -> int:
    return int(float(row[column])) if row.get(column) else otherwise


def leading_number(text: str) -> int:
    found = re.match(r"\d+", text)
    return int(found[0]) if found else 0


def shape_flags(row: Row) -> FlagValues:
    vocab, experts = number(row, "vocab"), number(row, "experts", 1)
    flags: FlagValues = {"model": FAMILIES[vocab]} if vocab in FAMILIES else {}
    flags |= {name: number(row, name) for name in ("layers", "hidden", "heads", "vocab", "seq")}
    flags |= {
        "kv_heads": number(row, "kv_heads", number(row, "heads")),
        "head_size": number(row, "head_dim", number(row, "hidden") // number(row, "heads")),
        "ffn": number(row, "ffn", number(row, "expert_ffn")),
        "mlp": row["mlp"] or "swiglu",
        "gated": row["mlp"] != "gelu",
        "tied": row["tied"] == "1",
        "attention": "flash",
        "kv_rank": number(row, "kv_lora"),
        "query_rank": number(row, "q_lora"),
        "rope_size": number(row, "rope_dim"),
        "window": number(row, "window"),
        "mtp": number(row, "mtp"),
        "experts": experts,
    }
    if number(row, "window"):
        flags["full_every"] = 2
    if experts > 1:
        dense = number(row, "dense_layers")
        alternate = dense > 3 and 2 * dense == number(row, "layers")
        flags |= {name: number(row, name) for name in ("top_k", "expert_ffn", "shared_ffn")}
        flags |= {"dense_layers": 0 if alternate else dense, "expert_every": 2 if alternate else 1}
    return flags


def layout_flags(row: Row) -> FlagValues:
    tp, pp, cp, dp, ep = (number(row, name, 1) for name in ("tp", "pp", "cp", "dp", "ep"))
    micro_batch, batch = number(row, "micro_batch", 1), number(row, "global_batch")
    flags: FlagValues = {"tp": tp, "pp": pp, "cp": cp, "dp": dp, "micro_batch": micro_batch}
    # A batch that does not divide leaves some replicas one micro-batch more, and they set the time.
    micro_batches = -(-batch // (dp * micro_batch))
    flags["global_batch"] = micro_batches * dp * micro_batch
    if pp > 1 and micro_batches % pp == 0:
        flags["interleave"] = min(number(row, "vp", 1), (number(row, "layers") + 2) // pp)
    if row["framework"] == "hai-llm" and pp % 2 == 0:
        flags |= {"schedule": "dualpipe", "interleave": 1, "dispatch_type": "fp8"}
    if row["experts"]:
        # A few tables give more expert-parallel ranks than a stage has.
        etp = math.gcd(number(row, "etp", tp), tp * cp * dp)
        flags |= {"etp": etp, "ep": math.gcd(ep, tp * cp * dp // etp)}
    flags["sequence_parallel"] = tp > 1 and row["sequence_parallel"] != "0"
    flags["fsdp"] = row["sharding"] == "fsdp"
    flags["distributed_optimizer"] = row["sharding"] == "zero1"
    group = number(row, "shard_group")
    if group and row["sharding"] != "ddp" and dp * cp % group == 0:
        flags["shard_group"] = group
    return flags


def type_flags(row: Row) -> FlagValues:
    precision = row["precision"] or "bf16"
    flags: FlagValues = {"precision": precision}
    is_megatron = row["framework"] in ("megatron", "hai-llm")
    # NVIDIA's recipes, which are the rows that leave it out, reduce 16-bit gradients.
    flags["gradient_type"] = row["grad_dtype"] or "bf16"
    if precision in ("fp8", "fp4"):
        unstated = "delayed" if precision == "fp8" else "nvfp4"
        flags["scaling"] = row["recipe"] if row["recipe"] in SCALINGS else unstated
        if is_megatron or flags["scaling"] == "tensorwise":
            flags["gathered_type"] = "fp8"
    if row["fp8_attention"] == "1":
        flags["attention_type"] = "fp8"
    if is_megatron and row["experts"] and flags["gradient_type"] == "bf16":
        flags["moment_type"] = "bf16"
    return flags


def memory_flags(row: Row) -> FlagValues:
    flags: FlagValues = {"offload_layers": leading_number(row["offload"])}
    recompute = row["recompute"]
    if recompute.endswith("layers"):
        stage = number(row, "layers") // number(row, "pp", 1)
        return flags | {"recompute_layers": leading_number(recompute) or stage * 2 // 3}
    if not recompute and row["experts"]:
        recompute = "layernorm+moe_act+mla_up_proj"  # What the recipes that say so mostly choose.
    names = RECOMPUTE.get(recompute, recompute).replace(",", "+").split("+")
    return flags | {"recompute": ",".join(name for name in names if name in MODULES) or "none"}


def framework_flags(row: Row, cluster: str) -> FlagValues:
    flags: FlagValues = {}
    if row["framework"] != "nanotron":
        flags["stack"] = STACKS.get(row["framework"], "megatron")
    for switch in ("tp_overlap", "ep_overlap"):
        flags[switch] = row[switch] == "1"
    if row["dp_overlap"] == "0":
        flags |= {"dp_overlap": False, "gather_overlap": False}
    if row["compile"] == "0":
        flags |= {"fused_elementwise": False, "fused_loss": False}
    if row["cp_kind"]:
        flags["cp_kind"] = row["cp_kind"]
    if row["cuda_graph"]:
        flags["cuda_graphs"] = row["cuda_graph"]
    if row["experts"]:
        # A benchmark with balanced routing that names no features is taken to have the usual ones.
        is_unstated = row["routing"] == "balanced" and not row["cuda_graph"] + row["dispatcher"]
        flags["dispatcher"] = row["dispatcher"] or ("hybridep" if is_unstated else "alltoall")
        flags["cuda_graphs"] = row["cuda_graph"] or ("partial" if is_unstated else "none")
        flags["nvlink_domain"] = 72 if "nvl72" in cluster else 8
        flags["drop_tokens"] = row["routing"] == "drop"
        # A graph of the whole step needs expert kernels that read their loads on the GPU.
        flags["fused_experts"] = row["cuda_graph"] == "full" or row["framework"] == "hai-llm"
    return flags


def cluster_of(row: Row) -> str:
    if row["gpu"] not in PRESETS:
        raise NoForecastError(f"there is no preset for the GPU {row['gpu']!r}")
    preset, network = PRESETS[row["gpu"]], row["network"]
    if network.startswith("efa") and preset == "dgx-h100":
        return "aws-p5"
    if network.endswith("Gb/node"):
        return f"{preset}:nics={max(1, leading_number(network) // NIC_GIGABITS.get(preset, 400))}"
    return preset


def job_of(row: Row) -> TrainingJob:
    cluster = cluster_of(row)
    flags = shape_flags(row) | layout_flags(row) | type_flags(row) | memory_flags(row)
    return TrainingJob(flags | framework_flags(row, cluster), cluster, FIGURES.get(row["gpu"], {}))


def step_of(row: Row) -> Step:
    series = f"{'Experts' if row['experts'] else 'Dense'}, {row['gpu'].split('-')[0]}"
    family = re.sub(r"-\d+layers$", "", row["model"])
    family = re.sub(r"^(gpt3?|nemotron|llama[24])\d?-[^o].*", r"\1", family).replace("gpt3", "gpt")
    kind = " ".join(row[column] for column in ("source", "model", "gpu", "precision"))
    allocated = float(row["allocated_gib"]) if row["allocated_gib"] else None
    return Step(series, job_of(row), float(row["step_s"]), False, family, kind, allocated)


def read_modern_steps(corpus: Path) -> list[Step]:
    """Those of grades A and B."""
    rows = read_rows(corpus / "data/modern/steps/steps.csv")
    return [step_of(row) for row in rows if row["grade"] != "C"]
