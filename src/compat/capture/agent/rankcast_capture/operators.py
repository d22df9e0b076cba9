"""What capture needs to know of one of PyTorch's operators, and of one call of it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


def names(words: str) -> frozenset[str]:
    return frozenset(words.split())


#: The handler of a tensor type that has none of its own, such as Parameter.
NO_DISPATCH = torch._C._disabled_torch_dispatch_impl
#: They replace their first argument without reading it.
OVERWRITERS = names("""
    copy_ fill_ zero_ normal_ uniform_ bernoulli_ random_ exponential_ _foreach_copy_
    _foreach_zero_""")
#: They read only the shape of their argument.
SHAPE_READERS = names("""
    zeros_like ones_like full_like empty_like rand_like randn_like randint_like new_zeros
    new_ones new_full new_empty new_empty_strided""")
#: They launch nothing and write nothing.
IDLE = names("""
    empty empty_strided empty_like new_empty new_empty_strided _unsafe_view record_stream set_
    resize_ is_pinned is_same_size _has_compatible_shallow_copy_type _assert_tensor_metadata
    sym_size sym_stride sym_numel sym_storage_offset""")
#: They start a library that needs a GPU, or read back what a kernel found, so their results are
#: made in other ways. These are the starts of names, and a dot marks a name's end.
NEED_A_GPU = (
    "convolution", "_convolution", "cudnn_", "_cudnn_", "_scaled_dot_product_cudnn", "_grouped_mm",
    "_scaled_grouped_mm", "_scaled_mm", "_fft_", "linalg_eig", "linalg_inv", "linalg_qr",
    "linalg_lu", "linalg_cholesky", "linalg_solve", "linalg_ldl", "linalg_householder", "_linalg_",
    "linalg_matrix_exp", "linalg_lstsq", "cholesky", "triangular_solve", "ormqr", "geqrf",
    "linalg_polar", "linalg_matrix_sqrt", "_batch_norm_with_update", "batch_norm_backward.",
    "_use_cudnn_ctc", "_int_mm", "_cslt_", "isin", "mode.", "_to_sparse", "_coalesce.",
)  # fmt: skip


def tensors_in(values: Iterable[Any]) -> list[Tensor]:
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, list | tuple):
            found += tensors_in(value)
    return found


class Operator:
    def __init__(self, func: Any) -> None:
        self.func = func
        self.qualified_name: str = func.name().partition(".")[0]
        self.namespace, _, self.name = self.qualified_name.rpartition("::")
        schema = getattr(func, "_schema", None)  # Those of a higher order have none.
        self.parameters = schema.arguments if schema else []
        self.positions = {p.name: position for position, p in enumerate(self.parameters)}
        self.written = [p.name for p in self.parameters if p.alias_info and p.alias_info.is_write]
        self.unread = [p.name for p in self.parameters if p.is_out]
        self.tags = frozenset(getattr(func, "tags", ()))
        self.is_aten = self.namespace == "aten"
        if self.is_aten and self.name in OVERWRITERS | SHAPE_READERS:
            self.unread.append("self")
        is_view = self.is_aten and (func.is_view or torch.Tag.inplace_view in self.tags)
        self.is_idle = (is_view or self.name in IDLE) and self.name != "lift_fresh"
        self.is_idle = self.is_idle or self.namespace in ("prim", "profiler")
        self.needs_a_gpu = self.is_aten and f"{self.name}.".startswith(NEED_A_GPU)
        # An in-place form may lack the tag.
        plain = getattr(torch.ops.aten, self.name.removesuffix("_"), None) if self.is_aten else None
        tags = (*self.tags, *getattr(getattr(plain, "default", None), "tags", ()))
        self.is_pointwise = torch.Tag.pointwise in tags
        self.has_own_kernel = schema is None or self._has("CUDA")
        # These reach a mode whole only in inference mode.
        self.is_composite = not self.has_own_kernel and self._has("CompositeImplicitAutograd")

    def _has(self, key: str) -> bool:
        name = self.func.name()
        return bool(
            torch._C._dispatch_has_kernel(name)
            and torch._C._dispatch_has_kernel_for_dispatch_key(name, key)
        )


class Call:
    """An operator with its arguments, and once it has run, its new tensors."""

    def __init__(self, operator: Operator, args: Any, kwargs: dict[str, Any]) -> None:
        self.operator = operator
        self.args = args
        self.kwargs = kwargs
        self.inputs = tensors_in(args) + tensors_in(kwargs.values())
        self.outputs: list[Tensor] = []

    def __getitem__(self, name: str) -> Any:
        """None if the operator has no such parameter."""
        position = self.operator.positions.get(name)
        if position is None:
            return None
        if position < len(self.args):
            return self.args[position]
        return self.kwargs.get(name, self.operator.parameters[position].default_value)

    def first_of(self, *names: str) -> Any:
        return next((value for name in names if (value := self[name]) is not None), None)

    def written(self) -> list[Tensor]:
        return tensors_in(map(self.__getitem__, self.operator.written))

    def read(self) -> list[Tensor]:
        if not self.operator.unread:
            return self.inputs
        unread = set(map(id, tensors_in(map(self.__getitem__, self.operator.unread))))
        return [tensor for tensor in self.inputs if id(tensor) not in unread]

    def keep_outputs(self, result: object) -> None:
        if not self.operator.written:
            self.outputs = tensors_in([result])
        elif result is not None:
            written = set(map(id, self.written()))
            self.outputs = [tensor for tensor in tensors_in([result]) if id(tensor) not in written]

    def device(self) -> int | None:
        """The index of the GPU on which it runs, if it does."""
        for tensor in self.inputs:
            if tensor.is_cuda:
                return int(tensor.get_device())
        device = self.kwargs.get("device")
        if device is None or device.type != "cuda":
            return None
        return int(torch.cuda.current_device() if device.index is None else device.index)
