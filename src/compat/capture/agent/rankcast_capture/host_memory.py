"""Spares this machine the weights of a large model that the script first builds on the CPU."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .operators import Call
from .values import is_float

LEAST_BYTES = 1 << 22
INITIALISERS = frozenset(("normal_", "uniform_"))


def _is_large(tensor: Tensor) -> bool:
    is_plain = tensor.is_cpu and tensor.layout is torch.strided
    return bool(is_plain and is_float(tensor) and tensor.nbytes >= LEAST_BYTES)


def _is_blank(tensor: Tensor) -> bool:
    return _is_large(tensor) and getattr(tensor.untyped_storage(), "is_blank", False)


def _left_blank(tensor: Tensor) -> Tensor:
    tensor.untyped_storage().is_blank = True
    return tensor


def run_on_cpu(call: Call) -> Any:
    """Random weights are never drawn, so their pages and those of their copies stay untouched."""
    operator = call.operator
    if call.inputs and _is_large(first := call.inputs[0]) and operator.is_aten:
        is_write = operator.written == ["self"] and isinstance(call.args[0], Tensor)
        if operator.name in INITIALISERS or (is_write and _is_blank(call.inputs[-1])):
            return _left_blank(first)
        if operator.name in ("_to_copy", "clone") and _is_blank(first):
            options = {key: call.kwargs.get(key) for key in ("dtype", "device")}
            return _left_blank(torch.empty_like(first, **options))
    return operator.func(*call.args, **call.kwargs)
