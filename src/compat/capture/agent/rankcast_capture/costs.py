"""The kernels that a call stands for, in the terms of the compute model."""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from . import values
from .operators import Call, Operator, names

Kernel = dict[str, Any]

NUMBER_TYPES = {
    torch.float16: "fp16",
    torch.bfloat16: "bf16",
    torch.float32: "fp32",
    torch.complex64: "fp32",
    torch.int8: "int8",
    torch.int32: "int32",
    torch.int64: "int64",
    torch.float4_e2m1fn_x2: "fp4",
}
#: Their cost is to read their inputs and write their results once, as is that of every pointwise
#: operator and reduction. A name stands for its in-place and backward forms too.
MEMORY_BOUND = names("""
    copy clone cat stack fill zero zeros ones full new_zeros new_ones new_full scalar_tensor arange
    linspace logspace eye rand randn randint randperm normal uniform bernoulli random exponential
    cauchy geometric log_normal poisson multinomial native_dropout gelu silu glu mish hardswish
    hardsigmoid hardtanh hardshrink softshrink elu leaky_relu rrelu_with_noise softplus threshold
    sigmoid tanh log_sigmoid log_sigmoid_forward _prelu_kernel embedding_dense sum mean max min amax
    amin aminmax argmax argmin prod all any var std var_mean std_mean median nanmedian kthvalue
    logsumexp logcumsumexp cumsum cumprod cummax cummin count_nonzero sort topk histc bincount
    nonzero nonzero_static masked_select repeat_interleave searchsorted bucketize isin tril triu
    flip roll repeat masked_fill where scatter index_put _index_put_impl index_add index_fill
    index_reduce put slice select unfold _chunk_cat polar complex floor_divide addr linalg_cross
    trace im2col col2im _assert_async equal _local_scalar_dense""")
MEMORY_BOUND_FAMILIES = re.compile(
    r"^_(foreach|fused|amp|thnn_fused|embedding_bag)_?|softmax|norm(_|$)|_loss|cross_entropy"
    r"|pool\dd|_pad|upsample|shuffle|grid_sampler|unique|_like$|_copy$|scatter"
)
#: They touch only the elements that they pick.
PICKERS = names("embedding index index_select gather take nll_loss_forward nll_loss2d_forward")
PLACERS = names("""
    index_put_ _index_put_impl_ index_add_ index_copy_ index_fill_ scatter_ scatter_add_
    scatter_reduce_""")
LEAST_SPLIT_DEPTH = 2048
#: FlashAttention 2 uses none of the instructions that came with Hopper.
OLDER_ATTENTION_SPEED = 0.6


class Cost(NamedTuple):
    kernels: list[Kernel]
    doubt: str = ""


def footprint(tensors: Iterable[Tensor]) -> int:
    """Bytes on the GPU. An expanded dimension is read once."""
    total = 0
    for tensor in tensors:
        if not tensor.is_cuda or tensor.layout is not torch.strided:
            continue
        if tensor.is_contiguous():
            total += tensor.nbytes
        else:
            sides = zip(tensor.shape, tensor.stride(), strict=True)
            total += tensor.element_size() * math.prod(side for side, stride in sides if stride)
    return total


def memory_kernel(size: int, launches: int = 1) -> Kernel:
    return {"kind": "memory", "bytes": size // launches, "count": launches}


def number_type(dtype: torch.dtype, fp32_precision: str = "") -> str:
    if dtype is torch.float32 and fp32_precision == "tf32":
        return "tf32"
    return NUMBER_TYPES.get(dtype, "fp8" if dtype.itemsize == 1 else "fp64")


def _gemm(
    sides: tuple[int, int, int, int], operand: Tensor, result: Tensor, precision: str
) -> Kernel:
    types = {"input": number_type(operand.dtype, precision), "output": number_type(result.dtype)}
    return {"kind": "gemm", **dict(zip(("m", "n", "k", "batch"), sides, strict=True)), **types}


def _result(call: Call) -> Tensor:
    return (call.outputs + call.written())[0]


def _product(first: int) -> Callable[[Call], Cost]:
    """For an operator whose factors are its arguments from `first` on."""

    def cost(call: Call) -> Cost:
        a, b = call.args[first : first + 2]
        m = a.shape[-2] if a.dim() > 1 else 1
        n = b.shape[-1] if b.dim() > 1 else 1
        k = a.shape[-1] * (2 if a.dtype is torch.float4_e2m1fn_x2 else 1)
        batch = math.prod(a.shape[:-2]) * (4 if a.is_complex() else 1)
        precision = torch.backends.cuda.matmul.fp32_precision
        return Cost([_gemm((m, n, k, batch), a, _result(call), precision)])

    return cost


def _grouped_product(call: Call) -> Cost:
    """One launch, whose groups are taken to be of their mean size."""
    a, b, offsets = call.args[0], call.args[1], call["offs"]
    sides = [a.shape[-2], b.shape[-1], a.shape[-1]]
    groups, doubt = a.shape[0], ""
    if offsets is not None:
        shared = 2 if a.dim() == b.dim() else 0 if a.dim() == 2 else 1
        ends = values.trusted_list(offsets)
        if ends is None:
            doubt = "the offsets of a grouped product are not known, so all its rows count"
        total = min(ends[-1], sides[shared]) if ends else sides[shared]
        groups = offsets.numel()
        sides[shared] = -(-total // max(groups, 1))
    precision = torch.backends.cuda.matmul.fp32_precision
    return Cost([_gemm((sides[0], sides[1], sides[2], groups), a, _result(call), precision)], doubt)


def _convolution(call: Call) -> Cost:
    """As the products that cuDNN forms implicitly."""
    image, weight, groups = call["input"], call["weight"], call["groups"]
    is_backward = call["grad_output"] is not None
    output = call["grad_output"] if is_backward else call.outputs[0]
    small = image if call["transposed"] else output
    places = small.numel() // max(small.shape[1], 1)
    filters, depth = weight.shape[0] // groups, math.prod(weight.shape[1:])
    shapes = [(places, filters, depth, groups)]
    if is_backward:
        # The weights' gradient is a very long sum, which is split by images.
        most_parts = max(1, min(len(small), places // LEAST_SPLIT_DEPTH))
        parts = next(n for n in range(most_parts, 0, -1) if len(small) % n == 0)
        of_weight = (filters, depth, places // parts, groups * parts)
        gradients = [(places, depth, filters, groups), of_weight]
        shapes = list(itertools.compress(gradients, call["output_mask"]))
    traffic = footprint([image, weight, output])
    if filters == 1:  # A depthwise convolution has too little arithmetic to count as a product.
        kernels = [memory_kernel(traffic)] * len(shapes)
    else:
        precision = torch.backends.cudnn.conv.fp32_precision
        kernels = [{**_gemm(s, weight, output, precision), "bytes": traffic} for s in shapes]
    if call["bias"] is not None or (is_backward and call["output_mask"][2]):
        kernels.append(memory_kernel(footprint([output]) * (1 if is_backward else 2)))
    return Cost(kernels)


def visible_keys(queries: int, keys: int, is_causal: bool, window: int | None) -> float:
    """The mean over the queries."""
    if window is not None and 0 <= window < keys:
        return window * (1 - window / (2 * keys)) if is_causal else min(keys, 2 * window + 1)
    return keys - min(queries, keys) / 2 if is_causal else keys


def attention_kernel(query: Tensor, key: Tensor, value: Tensor, **shape: Any) -> Kernel:
    sizes = {"key_size": query.shape[-1], "value_size": value.shape[-1]}
    return {"kind": "attention", "input": number_type(query.dtype), **sizes, **shape}


def _attention(call: Call) -> Cost:
    query, key, value = call["query"], call["key"], call["value"]
    is_causal = bool(call.first_of("is_causal", "custom_mask_type"))
    window, doubt = call.first_of("window_size_left", "window_size"), ""
    starts = call.first_of("cum_seq_q", "cu_seqlens_q")
    heads_at = (
        1 if call.operator.name.startswith("_scaled_dot") or "cudnn" in call.operator.name else 2
    )
    if query.dim() == 4 and (starts is None or heads_at == 1):
        batch, queries, keys = query.shape[0], query.shape[3 - heads_at], key.shape[3 - heads_at]
        visible = visible_keys(queries, keys, is_causal, window)
    else:  # Sequences that are packed end to end.
        heads_at, batch = -2, 1
        queries, keys = query.shape[-3], key.shape[-3]
        ends = values.trusted_list(starts)
        if ends is None:
            doubt = "the lengths of packed sequences are not known, so they are taken to be equal"
            ends = [queries * i // (len(starts) - 1) for i in range(len(starts))]
        lengths = [end - start for start, end in itertools.pairwise(ends)]
        scores = sum(
            n * visible_keys(n, n * keys // queries, is_causal, window) for n in lengths if n
        )
        visible = scores / queries
    kernel = attention_kernel(
        query, key, value, batch=batch, heads=query.shape[heads_at], kv_heads=key.shape[heads_at],
        queries=queries, keys=keys, visible_keys=visible, backward="backward" in call.operator.name,
    )  # fmt: skip
    if "cudnn" not in call.operator.name and torch.cuda.get_device_capability()[0] >= 9:
        kernel["speed"] = OLDER_ATTENTION_SPEED
    return Cost([kernel], doubt)


ATTENTION = [
    *(f"_scaled_dot_product_{kind}_attention" for kind in ("flash", "efficient", "cudnn")),
    *(f"_{kind}_attention" for kind in ("flash", "efficient", "cudnn")),
]
ARITHMETIC: dict[str, Callable[[Call], Cost]] = {
    **dict.fromkeys(names("mm bmm mv dot vdot _int_mm _scaled_mm _scaled_mm_v2"), _product(0)),
    **dict.fromkeys(names("addmm baddbmm addbmm addmv _addmm_activation"), _product(1)),
    **dict.fromkeys(names("addmm_ baddbmm_ addbmm_ addmv_"), _product(1)),
    **dict.fromkeys(
        names("_grouped_mm _scaled_grouped_mm _scaled_grouped_mm_v2"), _grouped_product
    ),
    **dict.fromkeys(names("convolution _convolution convolution_backward"), _convolution),
    **{name + way: _attention for name in ATTENTION for way in ("", "_forward", "_backward")},
}


def _traffic(call: Call) -> int:
    name = call.operator.name
    if name in PICKERS:
        return 2 * footprint(call.outputs) + footprint(
            t for t in call.inputs if not values.is_float(t)
        )
    if name in PLACERS:
        return 3 * footprint(call.inputs[1:])
    written = footprint(call.outputs + call.written())
    if name == "nll_loss_backward":  # It reads only the shape of the scores.
        return written
    if name.startswith("_fused_") and call["grads"] is not None:
        written -= footprint(call["grads"])
    return footprint(call.read()) + written


@functools.cache
def is_known(operator: Operator) -> bool:
    stem = operator.name.removesuffix("_").removesuffix("_backward")
    return operator.is_aten and (
        operator.name in ARITHMETIC
        or operator.name in PICKERS
        or operator.is_pointwise
        or any(tag.name == "reduction" for tag in operator.tags)
        or stem in MEMORY_BOUND
        or MEMORY_BOUND_FAMILIES.search(stem) is not None
    )


def unknown(name: str) -> str:
    return f"the cost of {name} is not known, so only its memory traffic counts; see --costs"


def declared_cost(facts: Any) -> Cost:
    """From what a function of the user's COSTS returned."""
    if not isinstance(facts, dict) or not facts or facts.keys() - {"flops", "bytes"}:
        raise ValueError(f'it returned {facts!r}, and not a dict with "flops" or "bytes"')
    if not all(0 <= amount < 1e18 for amount in facts.values()):
        raise ValueError(f"it returned {facts!r}, which is out of range")
    kernel = memory_kernel(int(facts.get("bytes", 0)))
    return Cost([{**kernel, "flops": float(facts["flops"])} if facts.get("flops") else kernel])


def cost_of(call: Call, launches: int) -> Cost:
    name = call.operator.name
    if call.operator.is_aten and name in ARITHMETIC:
        kernels, doubt = ARITHMETIC[name](call)
        others = launches - len(kernels)
        return Cost(kernels + [memory_kernel(0, others)] if others > 0 else kernels, doubt)
    if name in ("_to_copy", "copy_"):
        target, source = _result(call), call.inputs[-1]
        if source.is_cuda != target.is_cuda:
            return Cost([{"kind": "host_copy", "bytes": footprint([source, target])}])
    doubt = "" if is_known(call.operator) else unknown(call.operator.qualified_name)
    return Cost([memory_kernel(_traffic(call), launches)], doubt)
