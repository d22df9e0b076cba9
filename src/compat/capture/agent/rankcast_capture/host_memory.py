"""Spares this machine the large floats that were never computed: the weights of a model that is
first built on the CPU, and whatever is offloaded from the GPU."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .operators import NO_DISPATCH, Call, names
from .values import is_float

LEAST_BYTES = 1 << 22
INITIALISERS = names("normal_ uniform_")
COPIERS = names("_to_copy clone zeros_like")


def _is_large(tensor: Tensor) -> bool:
    is_plain = type(tensor).__torch_dispatch__ is NO_DISPATCH and tensor.layout is torch.strided
    return bool(is_plain and tensor.is_cpu and is_float(tensor) and tensor.nbytes >= LEAST_BYTES)


def is_blank(tensor: Tensor) -> bool:
    return _is_large(tensor) and getattr(tensor.untyped_storage(), "is_blank", False)


def left_blank(tensor: Tensor) -> Tensor:
    if _is_large(tensor):
        tensor.untyped_storage().is_blank = True
    return tensor


def run_on_cpu(call: Call) -> Any:
    """Random weights are never drawn, so their pages and those of their copies stay untouched."""
    operator = call.operator
    if call.inputs and _is_large(first := call.inputs[0]) and operator.is_aten:
        is_write = operator.written == ["self"] and isinstance(call.args[0], Tensor)
        if operator.name in INITIALISERS or (is_write and any(map(is_blank, call.read()))):
            return left_blank(first)
        if operator.name in COPIERS and is_blank(first):
            options = {key: call.kwargs.get(key) for key in ("dtype", "device")}
            if _is_large(copy := torch.empty_like(first, **options)):
                return left_blank(copy)
    return operator.func(*call.args, **call.kwargs)
