"""Gives the small results of an operator their values, by computing or by a rule."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from . import host_memory, link, routing, values
from .operators import Call, names, tensors_in
from .values import Trust, is_small, on_host

CHOOSERS = frozenset(("topk", "argmax", "argmin", "max", "min"))
MASK_USERS = frozenset(("index", "index_put", "index_put_", "_index_put_impl_"))
#: Masks are made with these, and with pointwise operators.
MASK_MAKERS = names("_to_copy clone rand rand_like bernoulli full ones masked_fill masked_fill_")
MOST_FLOATS_IN_A_MASK = 1 << 18


def _run_on_host(call: Call) -> Any:
    kwargs = {key: values.as_host_argument(value) for key, value in call.kwargs.items()}
    kwargs.pop("pin_memory", None)
    args = values.as_host_argument(call.args)
    if call.operator.name == "histc" and not values.is_float(
        args[0]
    ):  # The CPU has no such kernel.
        return call.operator.func(args[0].double(), *args[1:], **kwargs)
    return call.operator.func(*args, **kwargs)


def _compute(call: Call, read: list[Tensor], written: list[Tensor]) -> None:
    trust = min(map(values.settle, read), default=Trust.REAL)
    for tensor in written:
        is_whole = tensor.nbytes == tensor.untyped_storage().nbytes()
        if not is_whole and values.known_trust(tensor) is not None:
            trust = min(trust, values.settle(tensor))
    try:
        result = _run_on_host(call)
        computed = tensors_in([result])
        for output, value in zip(reversed(call.outputs), reversed(computed), strict=False):
            on_host(output).copy_(value)
    except (RuntimeError, IndexError):  # The CPU lacks the kernel, or a guess does not suit it.
        trust = Trust.UNKNOWN
    values.mark(call.outputs + written, trust)
    if trust != Trust.REAL and not all(tensor.is_cuda for tensor in call.outputs + written):
        values.note_read(trust, is_branch=False)


def _choose(call: Call) -> bool:
    """Applies the routing rule, if this is a choice among a few scores that are not known."""
    scores, indices, dim = call.args[0], call.outputs[-1], call["dim"]
    if dim is None or scores.dim() < 2 or not values.is_float(scores) or values.is_float(indices):
        return False
    experts = scores.shape[dim]
    is_real = (values.known_trust(scores) or 0) >= Trust.MIRRORED
    if is_real or not 0 < experts <= routing.MOST_EXPERTS or not is_small(indices):
        return False
    rows = on_host(indices)
    rows = rows.movedim(dim, -1) if rows.dim() == scores.dim() else rows
    rows.copy_(
        routing.choices(scores.numel() // experts, call["k"] or 1, experts).reshape(rows.shape)
    )
    routing.remember_line()
    values.forget(call.outputs)
    values.mark([indices], Trust.ROUTED)
    return True


def _applies_rule(call: Call) -> bool:
    name = call.operator.name
    if name == "lift_fresh":  # What torch.tensor has copied to the GPU.
        values.mark(filter(is_small, call.outputs), Trust.REAL)
    elif name in ("all", "any") and call.outputs and not values.known_trust(call.args[0]):
        # Checks of large tensors are taken to find all well, and nothing amiss.
        if is_small(call.outputs[0]):
            on_host(call.outputs[0]).fill_(name == "all")
            values.mark(call.outputs, Trust.GUESSED)
    elif name == "_amp_foreach_non_finite_check_and_unscale_":
        values.forget(call["self"])  # No gradient overflows, so found_inf stays as it is.
    else:
        return name in CHOOSERS and bool(call.outputs) and _choose(call)
    return True


def _may_be_a_mask(call: Call, results: list[Tensor]) -> bool:
    """Whether these floats are computed although they are not small, so that their values can
    decide a shape: those that come from random numbers, from the host or from integers."""
    operator = call.operator
    if operator.name == "_to_copy" and not values.is_float(call.args[0]):
        most = values.MOST_INTEGERS
    elif operator.name in MASK_MAKERS or operator.is_pointwise:
        most = MOST_FLOATS_IN_A_MASK
    else:
        return False
    return all(tensor.numel() <= most for tensor in results) and all(
        (values.known_trust(tensor) or 0) >= Trust.ROUTED for tensor in call.read()
    )


def _guess_on_host(tensor: Tensor) -> None:
    """For a copy of GPU memory that holds nothing. One in pinned memory is only offloaded."""
    if is_small(tensor):
        tensor.fill_(values.guess_for(tensor))
    else:
        host_memory.left_blank(tensor)
    if is_small(tensor) or not tensor.is_pinned():
        values.note_read(Trust.GUESSED, is_branch=False)


def evaluate(call: Call) -> None:
    """Once the call has made its outputs."""
    if _applies_rule(call):
        return
    written = call.written()
    results = call.outputs + written
    if _may_be_a_mask(call, results) or (
        all(map(is_small, results)) and all(map(is_small, call.read()))
    ):
        _compute(call, call.read(), written)
        return
    if call.operator.name in ("_to_copy", "copy_") and results[0].is_cpu:
        _guess_on_host(results[0])
    values.forget(results)


def read_scalar(tensor: Tensor) -> Any:
    """What item() returns."""
    if is_small(tensor):
        trust, value = values.settle(tensor), on_host(tensor).item()
    else:
        trust, value = (
            Trust.GUESSED,
            torch.tensor(values.guess_for(tensor), device="cpu").to(tensor.dtype).item(),
        )
    values.note_read(trust, is_branch=tensor.dtype is torch.bool)
    return value


def compare(call: Call) -> bool:
    """What torch.equal returns. Tensors that are not known are taken to be equal."""
    if all(map(is_small, call.inputs)):
        trust, are_equal = min(map(values.settle, call.inputs)), bool(_run_on_host(call))
    else:
        trust, are_equal = Trust.GUESSED, call.inputs[0].shape == call.inputs[1].shape
    values.note_read(trust, is_branch=True)
    return are_equal


def _trust_for_shape(call: Call, tensors: list[Tensor]) -> Trust:
    trust = min(values.known_trust(tensor) or Trust.UNKNOWN for tensor in tensors)
    if trust < Trust.ROUTED:
        link.refuse(
            f"the shape that {call.operator.name} gives depends on values that are not computed",
            "use a form of fixed shape, such as torch.where or masked_fill, or one that depends "
            "only on token ids, masks and the choices of topk",
        )
    values.note_read(trust, is_branch=False)
    return trust


def _on_gpu(value: Tensor, device: torch.device, trust: Trust) -> Tensor:
    tensor = torch.empty_like(value, device=device)
    on_host(tensor).copy_(value)
    values.mark([tensor], trust)
    return tensor


def replace_masks(call: Call) -> bool:
    """Puts indices in the place of masks, whose sums the GPU would have read. True if it did."""
    indices = call["indices"]
    masks = [i for i in indices if i is not None and i.is_cuda and i.dtype is torch.bool]
    is_fill = call["values"] is not None and call["values"].numel() == 1 and len(indices) == 1
    if not masks or (is_fill and not call["accumulate"] and not call["values"].is_cuda):
        return False
    if link.calling_module() == "torch.nn.modules._functions":
        on_host(masks[0]).fill_(True)  # SyncBatchNorm drops the ranks whose batch is empty.
        values.mark(masks, Trust.REAL)
    trust = _trust_for_shape(call, masks)
    replaced = []
    for index in indices:
        if any(index is mask for mask in masks):
            places = on_host(index).nonzero(as_tuple=True)
            replaced += [_on_gpu(place.contiguous(), index.device, trust) for place in places]
        else:
            replaced.append(index)
    call.args = (call.args[0], replaced, *call.args[2:])
    call.inputs = tensors_in(call.args)
    return True


def run_with_dynamic_shape(call: Call) -> Any:
    """For operators such as nonzero and unique, whose shapes the GPU would have found."""
    device = call.inputs[0].device
    if call.operator.name == "masked_select" and not is_small(call.args[0]):
        _trust_for_shape(call, [call["mask"]])
        shape = torch.broadcast_shapes(call.args[0].shape, call["mask"].shape)
        count = int(on_host(call["mask"]).expand(shape).sum())
        return torch.empty(count, dtype=call.args[0].dtype, device=device)
    trust = _trust_for_shape(call, call.inputs)
    result = _run_on_host(call)
    if isinstance(result, Tensor):
        return _on_gpu(result, device, trust)
    return tuple(_on_gpu(value, device, trust) for value in result)
