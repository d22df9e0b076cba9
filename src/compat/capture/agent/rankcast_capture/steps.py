"""Tells where each step ends, and stops the script once it has taken enough."""

from __future__ import annotations

import atexit
import collections
import functools
import os
import weakref
from typing import Any

import torch
from torch.optim.optimizer import Optimizer, register_optimizer_step_post_hook

from . import link

#: What ends a step. Optimizers count from 0, by their first steps, and the highest number decides.
SCRIPT_END, BACKWARD_PASS = -2, -1
#: For this many steps, a capture waits for an optimizer that has yet to take its first.
PATIENCE = 16

_numbers: dict[object, int] = {}
_ends: collections.Counter[int] = collections.Counter()
#: The optimizers that have not stepped, with the lines that made them.
_idle: weakref.WeakKeyDictionary[Optimizer, str] = weakref.WeakKeyDictionary()
#: The optimizers that have stepped in the CUDA graph that is being recorded.
_in_graph: list[object] = []


def has_trained() -> bool:
    return bool(_ends)


def _report(source: int) -> None:
    """Stops the script if the capture has enough."""
    _ends[source] += 1
    devices = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    allocated = max(map(torch.cuda.max_memory_allocated, devices), default=0)
    reserved = max(map(torch.cuda.max_memory_reserved, devices), default=0)
    is_early = (source == BACKWARD_PASS or bool(_idle)) and _ends[source] < PATIENCE
    if _ends[source] == PATIENCE:
        for place in _idle.values():
            link.note(f"{place}: this optimizer did not step, so its work is left out")
    facts = {"allocated": allocated, "reserved": reserved, "is_early": is_early}
    if link.declare("step", source=source, **facts) != 0 and source != SCRIPT_END:
        link.leave()


def _is_recording_graph() -> bool:
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


def end_step(optimizer: object) -> None:
    if _is_recording_graph():
        _in_graph.append(optimizer)
    else:
        _report(_numbers.setdefault(optimizer, len(_numbers)))


def _after_optimizer(optimizer: Optimizer, args: object, kwargs: object) -> None:
    _idle.pop(optimizer, None)
    weights = (weight for group in optimizer.param_groups for weight in group["params"])
    if optimizer not in _numbers and any(w.is_cpu and w.numel() > 1 for w in weights):
        link.note(f"{link.user_line()}: this optimizer runs on the CPU, whose time is left out")
    end_step(optimizer)


def _watch_optimizers() -> None:
    initialise = Optimizer.__init__

    @functools.wraps(initialise)
    def initialise_and_note(optimizer: Optimizer, *args: Any, **kwargs: Any) -> None:
        initialise(optimizer, *args, **kwargs)
        _idle[optimizer] = link.user_line()

    Optimizer.__init__ = initialise_and_note
    register_optimizer_step_post_hook(torch._disable_dynamo(_after_optimizer))


def _count_backward_passes() -> None:
    """They end the steps of a script that has no optimizer. Those within PyTorch do not count."""
    backward = torch.autograd.backward

    @functools.wraps(backward)
    def backward_and_report(*args: Any, **kwargs: Any) -> None:
        backward(*args, **kwargs)
        is_nested = torch._C._current_graph_task_id() >= 0
        if _numbers or _idle or is_nested or _is_recording_graph():
            return
        if not link.calling_module("torch._tensor", "torch.overrides").startswith("torch."):
            _report(BACKWARD_PASS)

    torch.autograd.backward = backward_and_report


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
    _watch_optimizers()
    _count_backward_passes()
    _count_steps_in_graphs()
    rank_process = os.getpid()
    atexit.register(lambda: _report(SCRIPT_END) if os.getpid() == rank_process else None)
