"""The keywords' types, which tools/write_keywords derives from src/api/options/."""

from collections.abc import Sequence
from typing import TypedDict

from .inputs import PathLike
from .plans import PlansLike

class WorkloadKeywords(TypedDict, total=False):
    groups: PathLike | None
    ranks: int | None
    time_unit: str | None

class BenchKeywords(TypedDict, total=False):
    min_bytes: int | str | None
    max_bytes: int | str | None
    step_factor: float | None
    ranks: int | None
    root: int | None
    algorithms: str | Sequence[str] | None
    system: PathLike | None
    plans: PlansLike | None
    network_model: str | None
    engine: str | None
    disable_fast_paths: str | Sequence[str] | None

class RunKeywords(TypedDict, total=False):
    system: PathLike | None
    plans: PlansLike | None
    network_model: str | None
    engine: str | None
    disable_fast_paths: str | Sequence[str] | None
    algorithm: str | None
    remote_memory: PathLike | None
    compute: str | None
    compute_scale: float | None
    replay: bool | None
    comm_scale: float | None
    report: PathLike | None
    timeline: PathLike | None
    log: PathLike | None
    events: str | None
    event_ranks: str | None
    event_window: str | None
    free_network: str | None
    groups: PathLike | None
    ranks: int | None
    time_unit: str | None

class SynthesizeKeywords(TypedDict, total=False):
    method: str | None
    size: int | str | None
    chunks: int | None
    seed: int | None
    ranks: int | None
    root: int | None
    taccl_topology: PathLike | None
    sketch: PathLike | None
    time_limit_s: float | None
    pin_routes: bool | None
    messages_only: bool | None

class TransformerKeywords(TypedDict, total=False):
    layers: int | None
    hidden: int | None
    ffn: int | None
    heads: int | None
    kv_heads: int | None
    vocab: int | None
    seq: int | None
    gated: bool | None
    attention: str | None
    experts: int | None
    top_k: int | None
    expert_skew: float | None
    tp: int | None
    cp: int | None
    pp: int | None
    dp: int | None
    ep: int | None
    interleave: int | None
    sequence_parallel: bool | None
    fsdp: bool | None
    distributed_optimizer: bool | None
    global_batch: int | None
    micro_batch: int | None
    recompute: str | None
    bucket_bytes: int | str | None
    jitter: float | None
    seed: int | None
