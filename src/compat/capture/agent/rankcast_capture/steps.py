"""Tells where each step ends, and stops the script once it has taken enough."""

from __future__ import annotations

import atexit
import os
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from . import link

_numbers: dict[object, int] = {}
#: The optimizers that have stepped in the CUDA graph that is being recorded.
_in_graph: list[object] = []


def _report(optimizer: int) -> bool:
    """Returns whether the capture has enough."""
    devices = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    allocated = max(map(torch.cuda.max_memory_allocated, devices), default=0)
    reserved = max(map(torch.cuda.max_memory_reserved, devices), default=0)
    return link.declare("step", optimizer=optimizer, allocated=allocated, reserved=reserved) != 0


def end_step(optimizer: object) -> None:
    if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
        _in_graph.append(optimizer)
    elif _report(_numbers.setdefault(optimizer, len(_numbers))):
        link.leave()


def _count_steps_in_graphs() -> None:
    graph_type = torch.cuda.CUDAGraph
    capture_end, replay = graph_type.capture_end, graph_type.replay

    def end_and_keep_steps(graph: Any) -> None:
        capture_end(graph)
        graph.rankcast_optimizers = _in_graph.copy()
        _in_graph.clear()

    def replay_with_steps(graph: Any) -> None:
        replay(graph)
        for optimizer in getattr(graph, "rankcast_optimizers", ()):
            end_step(optimizer)

    graph_type.capture_end, graph_type.replay = end_and_keep_steps, replay_with_steps


def install() -> None:
    hook = torch._disable_dynamo(lambda optimizer, args, kwargs: end_step(optimizer))
    register_optimizer_step_post_hook(hook)
    _count_steps_in_graphs()
    rank_process = os.getpid()
    atexit.register(lambda: os.getpid() == rank_process and _report(-1))
