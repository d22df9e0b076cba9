"""Turns a row of data/modern/steps into flags, from the columns that describe the job alone."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from step_data import Step, read_rows
from step_runs import NoForecastError, TrainingJob

Row = Mapping[str, str]
FlagValues = dict[str, int | float | str | bool]

PRESETS = {
    "V100": "dgx-1",
    "A100": "dgx-a100",
    "A800": "dgx-a100",
    "H100": "dgx-h100",
    "H200": "dgx-h200",
    "H800": "dgx-h800",
    "B200": "dgx-b200",
    "B300": "dgx-b300",
    "GB200": "gb200-nvl72",
    "GB300": "gb300-nvl72",
    "MI300X": "mi300x",
    "MI325X": "mi300x",
}
# Parts that differ from their preset's. The one at 500 W is taken to hold four fifths of the clock.
FIGURES: dict[str, dict[str, float]] = {
    "A100-40GB": {"memory": 40, "memory_bandwidth": 1555},
    "H100-500W": {
        "memory": 95,
        "memory_bandwidth": 2400,
        "peak_flops": 790,
        "peak_flops_fp8": 1580,
    },
    "MI325X": {"memory": 256, "memory_bandwidth": 6000},
}
NIC_GIGABITS = {"dgx-1": 100, "dgx-a100": 200, "dgx-b300": 800, "gb300-nvl72": 800}
# Any other framework takes `torchtitan` if it uses FSDP, and `megatron` if it does not.
STACKS = {"megatron", "torchtitan", "automodel", "maxtext", "nanotron"}
# No column states routing limits, norms of queries or biases, so a row is taken to have those of
# the published architectures with its vocabulary.
UNSTATED_SHAPES: dict[int, FlagValues] = {
    129_280: {"expert_groups": 8, "top_groups": 4},
    151_936: {"qk_norm": True},
    201_088: {"bias": True},
}
SCALINGS = {"fp8": ("delayed", "tensorwise", "rowwise", "blockwise", "mxfp8"), "fp4": ("nvfp4",)}
MODULES = {"full", "selective", "selective_op", "core_attn", "layernorm", "mla_up_proj"}
MODULES |= {"mlp", "mlp_up", "mlp_act", "moe", "moe_act"}
CHEAP_MODULES = "layernorm+moe_act+mla_up_proj"


def number(row: Row, column: str, otherwise: int = 0) -> int:
    return int(float(row[column] or 0)) or otherwise


def leading_number(text: str) -> int:
    found = re.search(r"\d+", text)
    return int(found[0]) if found else 0


def one_of(text: str, *choices: str) -> str:
    """The first choice is for a cell that is empty, or holds none of them."""
    return text if text in choices else choices[0]


def has_experts(row: Row) -> bool:
    return number(row, "experts") > 1


def stack_of(row: Row) -> str:
    nearest = "torchtitan" if row["sharding"] == "fsdp" else "megatron"
    return row["framework"] if row["framework"] in STACKS else nearest


def shape_flags(row: Row) -> FlagValues:
    flags = dict(UNSTATED_SHAPES.get(number(row, "vocab"), {}))
    if number(row, "experts", 1) % 64 != 0:
        flags = {name: value for name, value in flags.items() if not name.endswith("_groups")}
    flags |= {name: number(row, name) for name in ("layers", "hidden", "heads", "vocab", "seq")}
    hidden, heads = number(row, "hidden"), number(row, "heads", 1)
    flags |= {
        "kv_heads": number(row, "kv_heads", heads),
        "head_size": number(row, "head_dim", hidden // heads),
        "ffn": number(row, "ffn", number(row, "expert_ffn", 4 * hidden)),
        "mlp": one_of(row["mlp"], "swiglu", "geglu", "gelu", "relu2"),
        "gated": row["mlp"] != "gelu",
        "tied": number(row, "tied") == 1,
        "attention": "flash",
        "kv_rank": number(row, "kv_lora"),
        "window": number(row, "window"),
        "mtp": number(row, "mtp"),
        "experts": number(row, "experts", 1),
    }
    if number(row, "kv_lora"):
        flags |= {"query_rank": number(row, "q_lora"), "rope_size": number(row, "rope_dim")}
    if number(row, "window"):
        flags["full_every"] = 2
    if has_experts(row):
        dense = number(row, "dense_layers")
        alternate = dense > 3 and 2 * dense == number(row, "layers")
        flags |= {
            "top_k": number(row, "top_k", 2),
            "expert_ffn": number(row, "expert_ffn", int(flags["ffn"])),
            "shared_ffn": number(row, "shared_ffn"),
            "dense_layers": 0 if alternate else dense,
            "expert_every": 2 if alternate else 1,
        }
    return flags


def layout_flags(row: Row) -> FlagValues:
    tp, pp, cp = (number(row, name, 1) for name in ("tp", "pp", "cp"))
    dp = number(row, "dp", max(1, number(row, "gpus") // (tp * pp * cp)))
    batch = number(row, "global_batch")
    micro_batch = min(number(row, "micro_batch", 1), max(1, -(-batch // dp)))
    flags: FlagValues = {"tp": tp, "pp": pp, "cp": cp, "dp": dp, "micro_batch": micro_batch}
    # A batch that does not divide leaves some replicas one micro-batch more, and they set the time.
    micro_batches = -(-batch // (dp * micro_batch))
    flags["global_batch"] = micro_batches * dp * micro_batch
    if row["framework"] == "hai-llm" and pp % 2 == 0 and micro_batches >= 2 * pp:
        flags["schedule"] = "dualpipe"
    elif 1 < pp <= micro_batches:
        flags["interleave"] = max(1, min(number(row, "vp", 1), (number(row, "layers") + 2) // pp))
    if has_experts(row):
        # A few tables give more expert-parallel ranks than a stage has.
        etp = math.gcd(number(row, "etp", tp), tp * cp * dp)
        ep = math.gcd(number(row, "ep", 1), tp * cp * dp // etp, number(row, "experts"))
        flags |= {"etp": etp, "ep": ep}
    flags["sequence_parallel"] = tp > 1 and row["sequence_parallel"] != "0"
    if row["sharding"]:
        flags["fsdp"] = row["sharding"] == "fsdp"
        flags["distributed_optimizer"] = row["sharding"] == "zero1"
    group = number(row, "shard_group")
    if group and row["sharding"] in ("fsdp", "zero1") and dp * cp % group == 0:
        flags["shard_group"] = group
    return flags


def type_flags(row: Row) -> FlagValues:
    precision = one_of(row["precision"], "bf16", "fp8", "fp4")
    flags: FlagValues = {"precision": precision}
    is_megatron = stack_of(row) == "megatron"
    # NVIDIA's recipes, which are the rows that leave it out, reduce 16-bit gradients.
    flags["gradient_type"] = one_of(row["grad_dtype"], "bf16", "fp32")
    if precision in SCALINGS:
        flags["scaling"] = one_of(row["recipe"], *SCALINGS[precision])
        if precision == "fp8" and (is_megatron or flags["scaling"] == "tensorwise"):
            flags["gathered_type"] = "fp8"
    if number(row, "fp8_attention"):
        flags["attention_type"] = "fp8"
    if is_megatron and has_experts(row) and flags["gradient_type"] == "bf16":
        flags["moment_type"] = "bf16"
    return flags


def memory_flags(row: Row) -> FlagValues:
    flags: FlagValues = {"offload_layers": leading_number(row["offload"])}
    # The recipes with experts that say what they recompute mostly choose the cheap modules.
    recompute = row["recompute"] or (CHEAP_MODULES if has_experts(row) else "")
    names = recompute.replace("all_but_qkv", "mlp+layernorm+core_attn").replace(",", "+").split("+")
    for name in names:
        if name.endswith(("layer", "layers")):
            stage = number(row, "layers") // number(row, "pp", 1)
            flags["recompute_layers"] = leading_number(name) or stage * 2 // 3
    return flags | {"recompute": ",".join(name for name in names if name in MODULES) or "none"}


def open_saving(row: Row) -> str:
    """The way of saving memory that the row does not rule out."""
    if not row["recompute"]:
        return "recompute_layers"
    may_offload = row["framework"] == "megatron" and row["sharding"] == "fsdp"
    return "offload_layers" if may_offload and not row["offload"] else ""


def framework_flags(row: Row) -> FlagValues:
    flags: FlagValues = {"stack": stack_of(row), "tp_overlap": row["tp_overlap"] == "1"}
    if row["dp_overlap"] == "0":
        flags |= {"dp_overlap": False, "gather_overlap": False}
    if row["compile"] == "0" and stack_of(row) == "torchtitan":
        flags |= {"fused_elementwise": False, "fused_loss": False}
    if cluster_of(row).startswith("dgx-a100"):
        flags["attention_speed"] = 1  # Every stack has this GPU's fastest attention kernel.
    if row["cp_kind"]:
        flags["cp_kind"] = one_of(row["cp_kind"], "ring", "allgather", "alltoall")
    if row["cuda_graph"]:
        flags["cuda_graphs"] = one_of(row["cuda_graph"], "none", "partial", "full")
    return flags


def expert_flags(row: Row, cluster: str) -> FlagValues:
    if not has_experts(row):
        return {}
    domain = 72 if "nvl72" in cluster else 8
    row = defaultdict(str, {**row, **unstated_expert_features(row, domain)})
    has_own_kernels = row["framework"] == "hai-llm"
    flags: FlagValues = {
        "dispatcher": one_of(row["dispatcher"], "alltoall", "deepep", "hybridep"),
        "dispatch_type": "fp8" if has_own_kernels else "bf16",
        "nvlink_domain": domain,
        "ep_overlap": row["ep_overlap"] == "1",
        "drop_tokens": row["routing"] == "drop",
    }
    # A graph of the whole step needs expert kernels that read their loads on the GPU.
    if has_own_kernels or row["cuda_graph"] == "full":
        flags["fused_experts"] = True
    return flags | framework_flags(row)


def unstated_expert_features(row: Row, domain: int) -> Row:
    """A Megatron benchmark with balanced routing that names no features is taken to have the
    fastest that its hardware allows. Fused experts exist for MXFP8 on racks."""
    names_features = row["cuda_graph"] or row["dispatcher"] or row["ep_overlap"]
    if stack_of(row) != "megatron" or row["routing"] not in ("balanced", "drop") or names_features:
        return {}
    if row["routing"] == "drop":
        return {"cuda_graph": "partial"}
    if row["recipe"] == "mxfp8" and domain > 8:
        return {"dispatcher": "hybridep", "cuda_graph": "full", "ep_overlap": "1"}
    return {"dispatcher": "hybridep", "cuda_graph": "partial"}


def cluster_of(row: Row) -> str:
    preset = PRESETS.get(re.split(r"[-_ ]", row["gpu"].upper())[0])
    if preset is None:
        raise NoForecastError(f"there is no preset for the GPU {row['gpu']!r}")
    network = row["network"]
    if network.startswith("efa"):
        return {"dgx-h100": "aws-p5"}.get(preset, preset)
    if network.endswith("Gb/node") and "nvl72" not in preset:
        nics = leading_number(network) // NIC_GIGABITS.get(preset, 400)
        return f"{preset}:nics={min(8, max(1, nics))}"
    return preset


def job_of(cells: Row) -> TrainingJob:
    row = defaultdict(str, {name: text.strip() for name, text in cells.items() if name and text})
    cluster = cluster_of(row)
    flags = shape_flags(row) | layout_flags(row) | type_flags(row) | memory_flags(row)
    flags |= framework_flags(row) | expert_flags(row, cluster)
    return TrainingJob(flags, cluster, FIGURES.get(row["gpu"], {}), open_saving(row))


def step_of(row: Row) -> Step:
    series = f"{'Experts' if row['experts'] else 'Dense'}, {row['gpu'].split('-')[0]}"
    series = "The nanotron sweep" if row["framework"] == "nanotron" else series
    model = re.sub(r"-\d+layers$", "", row["model"])
    kind = " ".join(row[column] for column in ("source", "model", "gpu", "precision"))
    allocated = float(row["allocated_gib"]) if row["allocated_gib"] else None
    return Step(series, job_of(row), float(row["step_s"]), False, model, kind, allocated)


def read_modern_steps(corpus: Path) -> list[Step]:
    """Those of grades A and B."""
    folder = corpus / "data/modern/steps"
    rows = read_rows(folder / "steps.csv") + read_rows(folder / "nanotron.csv")
    return [step_of(row) for row in rows if row["grade"] != "C"]
