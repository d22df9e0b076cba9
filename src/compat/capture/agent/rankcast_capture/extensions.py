"""DeepSpeed's optimizers, which it would otherwise compile, and whose kernels are no operators."""

from __future__ import annotations

import math
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from . import costs, values
from .imports import after_import
from .recorder import Recorder

#: What one launch of a kernel over lists of tensors holds.
CHUNKS_IN_A_LAUNCH, TENSORS_IN_A_LAUNCH = 320, 36


class _IdleModule:
    def __getattr__(self, name: str) -> Any:
        return lambda *args, **kwargs: 0


def _builder_of(module: object) -> Any:
    return lambda: SimpleNamespace(load=lambda *args, **kwargs: module)


def install(recorder: Recorder) -> None:
    def adam(chunk_size: int, flag: Tensor, lists: list[list[Tensor]], *settings: object) -> None:
        """It reads the gradients, and reads and writes the weights and their two moments."""
        gradients, updated = lists[0], [tensor for tensors in lists[1:] for tensor in tensors]
        chunks = sum(math.ceil(gradient.numel() / chunk_size) for gradient in gradients)
        launches = math.ceil(max(chunks / CHUNKS_IN_A_LAUNCH, len(gradients) / TENSORS_IN_A_LAUNCH))
        traffic = costs.footprint(gradients) + 2 * costs.footprint(updated)
        cost = costs.Cost([costs.memory_kernel(traffic, launches)])
        recorder.record("multi_tensor_adam", cost, torch.cuda.current_device())
        values.forget(updated)

    def patch_fused_adam(module: Any) -> None:
        module.FusedAdamBuilder = _builder_of(SimpleNamespace(multi_tensor_adam=adam))

    def patch_cpu_adam(module: Any) -> None:
        module.CPUAdamBuilder = _builder_of(_IdleModule())

    after_import("deepspeed.ops.adam.fused_adam", patch_fused_adam)
    after_import("deepspeed.ops.adam.cpu_adam", patch_cpu_adam)
