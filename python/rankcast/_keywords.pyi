"""The keywords' types, which tools/write_keywords derives from src/api/options/."""

from collections.abc import Sequence
from typing import TypedDict

from .inputs import PathLike
from .plans import PlansLike

class WorkloadKeywords(TypedDict, total=False):
    groups: PathLike | None
    ranks: int | None
    time_unit: str | None
    data_parallel: str | None
    kernels: PathLike | None
    element_bytes: float | None
    as_written: bool | None

class AstraKeywords(TypedDict, total=False):
    congestion_aware: bool | None
    logical_topology_configuration: PathLike | None
    RngRun: int | None
    remote_memory_configuration: PathLike | None
    num_queues_per_dim: int | None
    injection_scale: float | None
    rendezvous_protocol: bool | None
    logging_folder: str | None
    compute_scale: float | None
    comm_scale: float | None
    plans: PlansLike | None
    network_model: str | None
    skip_steady_states: bool | None
    engine: str | None
    disable_fast_paths: str | Sequence[str] | None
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
    data_parallel: str | None
    kernels: PathLike | None
    element_bytes: float | None
    as_written: bool | None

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
    skip_steady_states: bool | None
    engine: str | None
    disable_fast_paths: str | Sequence[str] | None

class CalibrateKeywords(TypedDict, total=False):
    output: PathLike | None
    collective: str | None
    ranks: int | None
    nodes: int | None
    algorithm: str | None
    plan: str | None
    keep_node: bool | None
    keep: str | Sequence[str] | None
    fit: bool | None

class CaptureKeywords(TypedDict, total=False):
    ranks: int | None
    output: PathLike | None
    all_ranks: bool | None
    max_steps: int | None
    expert_skew: float | None
    costs: PathLike | None

class CheckKeywords(TypedDict, total=False):
    system: PathLike | None
    plans: PlansLike | None
    network_model: str | None
    skip_steady_states: bool | None
    engine: str | None
    disable_fast_paths: str | Sequence[str] | None
    algorithm: str | None
    remote_memory: PathLike | None
    compute: str | None
    compute_scale: float | None
    host_scale: float | None
    recorded_on: str | None
    replay: bool | None
    comm_scale: float | None
    groups: PathLike | None
    ranks: int | None
    time_unit: str | None
    data_parallel: str | None
    kernels: PathLike | None
    element_bytes: float | None
    as_written: bool | None

class ConvertKeywords(TypedDict, total=False):
    groups: PathLike | None
    ranks: int | None
    time_unit: str | None
    data_parallel: str | None
    kernels: PathLike | None
    element_bytes: float | None
    as_written: bool | None

class ExecKeywords(TypedDict, total=False):
    ranks: int | None
    algorithm: str | None
    trace: PathLike | None
    virtual_clock: bool | None
    no_data: bool | None
    timeout: float | None
    system: PathLike | None
    plans: PlansLike | None
    network_model: str | None
    skip_steady_states: bool | None
    engine: str | None
    disable_fast_paths: str | Sequence[str] | None
    report: PathLike | None
    timeline: PathLike | None
    log: PathLike | None
    events: str | None
    event_ranks: str | None
    event_window: str | None
    free_network: str | None

class RunKeywords(TypedDict, total=False):
    system: PathLike | None
    plans: PlansLike | None
    network_model: str | None
    skip_steady_states: bool | None
    engine: str | None
    disable_fast_paths: str | Sequence[str] | None
    algorithm: str | None
    remote_memory: PathLike | None
    compute: str | None
    compute_scale: float | None
    host_scale: float | None
    recorded_on: str | None
    replay: bool | None
    comm_scale: float | None
    advise: bool | None
    step_tokens: int | None
    tokens: float | str | None
    price: float | None
    failure_rate: float | None
    checkpoint_seconds: float | None
    restart_seconds: float | None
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
    data_parallel: str | None
    kernels: PathLike | None
    element_bytes: float | None
    as_written: bool | None

class SearchKeywords(TypedDict, total=False):
    gpus: int | None
    clusters: str | Sequence[str] | None
    top: int | None
    breakdown: bool | None
    report: PathLike | None
    time_limit: float | None
    exhaustive: bool | None
    tokens: float | str | None
    price: float | None
    failure_rate: float | None
    checkpoint_seconds: float | None
    restart_seconds: float | None
    layers: int | None
    hidden: int | None
    ffn: int | None
    heads: int | None
    kv_heads: int | None
    head_size: int | None
    vocab: int | None
    seq: int | None
    gated: bool | None
    mlp: str | None
    tied: bool | None
    qk_norm: bool | None
    bias: bool | None
    attention: str | None
    kv_rank: int | None
    query_rank: int | None
    rope_size: int | None
    window: int | None
    full_every: int | None
    mtp: int | None
    experts: int | None
    top_k: int | None
    expert_ffn: int | None
    shared_ffn: int | None
    dense_layers: int | None
    expert_every: int | None
    expert_groups: int | None
    top_groups: int | None
    expert_skew: float | None
    tp: int | None
    cp: int | None
    pp: int | None
    dp: int | None
    ep: int | None
    etp: int | None
    interleave: int | None
    schedule: str | None
    stage_layers: str | None
    sequence_parallel: bool | None
    fsdp: bool | None
    distributed_optimizer: bool | None
    shard_group: int | None
    global_batch: int | None
    micro_batch: int | None
    recompute: str | None
    recompute_layers: int | None
    offload_layers: int | None
    bucket_bytes: int | str | None
    jitter: float | None
    seed: int | None
    precision: str | None
    scaling: str | None
    attention_type: str | None
    gradient_type: str | None
    gathered_type: str | None
    moment_type: str | None
    dispatch_type: str | None
    kept_type: str | None
    stack: PathLike | None
    tp_overlap: bool | None
    dp_overlap: bool | None
    gather_overlap: bool | None
    ep_overlap: bool | None
    buckets: int | None
    keep_gathered: bool | None
    scatter_sends: bool | None
    cp_kind: str | None
    dispatcher: str | None
    nvlink_domain: int | None
    drop_tokens: bool | None
    cuda_graphs: str | None
    fused_elementwise: bool | None
    fused_loss: bool | None
    fused_experts: bool | None
    product_speed: float | None
    expert_speed: float | None
    attention_speed: float | None
    memory_speed: float | None
    host_speed: float | None
    plans: PlansLike | None
    network_model: str | None
    skip_steady_states: bool | None
    engine: str | None
    disable_fast_paths: str | Sequence[str] | None
    algorithm: str | None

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
    target: str | None

class TransformerKeywords(TypedDict, total=False):
    layers: int | None
    hidden: int | None
    ffn: int | None
    heads: int | None
    kv_heads: int | None
    head_size: int | None
    vocab: int | None
    seq: int | None
    gated: bool | None
    mlp: str | None
    tied: bool | None
    qk_norm: bool | None
    bias: bool | None
    attention: str | None
    kv_rank: int | None
    query_rank: int | None
    rope_size: int | None
    window: int | None
    full_every: int | None
    mtp: int | None
    experts: int | None
    top_k: int | None
    expert_ffn: int | None
    shared_ffn: int | None
    dense_layers: int | None
    expert_every: int | None
    expert_groups: int | None
    top_groups: int | None
    expert_skew: float | None
    tp: int | None
    cp: int | None
    pp: int | None
    dp: int | None
    ep: int | None
    etp: int | None
    interleave: int | None
    schedule: str | None
    stage_layers: str | None
    sequence_parallel: bool | None
    fsdp: bool | None
    distributed_optimizer: bool | None
    shard_group: int | None
    global_batch: int | None
    micro_batch: int | None
    recompute: str | None
    recompute_layers: int | None
    offload_layers: int | None
    bucket_bytes: int | str | None
    jitter: float | None
    seed: int | None
    precision: str | None
    scaling: str | None
    attention_type: str | None
    gradient_type: str | None
    gathered_type: str | None
    moment_type: str | None
    dispatch_type: str | None
    kept_type: str | None
    stack: PathLike | None
    tp_overlap: bool | None
    dp_overlap: bool | None
    gather_overlap: bool | None
    ep_overlap: bool | None
    buckets: int | None
    keep_gathered: bool | None
    scatter_sends: bool | None
    cp_kind: str | None
    dispatcher: str | None
    nvlink_domain: int | None
    drop_tokens: bool | None
    cuda_graphs: str | None
    fused_elementwise: bool | None
    fused_loss: bool | None
    fused_experts: bool | None
    product_speed: float | None
    expert_speed: float | None
    attention_speed: float | None
    memory_speed: float | None
    host_speed: float | None
