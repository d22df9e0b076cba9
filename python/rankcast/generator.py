"""Workloads made from a model's shape and its parallelism."""

from __future__ import annotations

from functools import partial

from . import _core
from .inputs import Workload, assign, bytes_of


def _generate(**options: object) -> _core.WorkloadHandle:
    return _core.transformer(assign(_core.TransformerOptions(), **options))


def transformer(
    model: str | None = None,
    *,
    layers: int | None = None,
    hidden: int | None = None,
    ffn: int | None = None,
    heads: int | None = None,
    kv_heads: int | None = None,
    vocab: int | None = None,
    seq: int | None = None,
    gated: bool = False,
    attention: str | None = None,
    experts: int | None = None,
    top_k: int | None = None,
    expert_skew: float = 0,
    tp: int = 1,
    cp: int = 1,
    pp: int = 1,
    dp: int = 1,
    ep: int = 1,
    interleave: int = 1,
    sequence_parallel: bool = False,
    fsdp: bool = False,
    distributed_optimizer: bool = False,
    global_batch: int | None = None,
    micro_batch: int = 1,
    recompute: str | None = None,
    bucket_bytes: int | str | None = None,
    jitter: float = 0,
    seed: int = 0,
) -> Workload:
    """One training step on tp x cp x pp x dp ranks, as `rankcast gen transformer` makes it."""
    options = {**locals(), "bucket_bytes": bytes_of(bucket_bytes, "bucket_bytes")}
    return Workload.from_recipe(partial(_generate, **options))
