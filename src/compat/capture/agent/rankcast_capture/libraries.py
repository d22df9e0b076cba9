"""What cannot run on the stand-ins: cuDNN, cuSOLVER, cuFFT and the like."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import link
from .operators import Call

aten = torch.ops.aten
#: PyTorch's own kernels for the same work, where there is no meta kernel.
SUBSTITUTES: dict[str, Callable[..., Any]] = {
    "cudnn_grid_sampler": lambda image, grid: aten.grid_sampler_2d(image, grid, 0, 0, True),
    "cudnn_grid_sampler_backward": lambda image, grid, gradient: aten.grid_sampler_2d_backward(
        gradient, image, grid, 0, 0, True, [True, True]
    ),
    "_use_cudnn_ctc_loss": lambda *args: False,
}


def _as_meta(value: Any) -> Any:
    if isinstance(value, Tensor) and value.is_cuda:
        return torch.empty_strided(value.shape, value.stride(), dtype=value.dtype, device="meta")
    return type(value)(map(_as_meta, value)) if type(value) in (list, tuple) else value


def run_without_library(call: Call, device: int) -> Any:
    """Makes results of the right shapes, as a rule with the operator's meta kernel."""

    def on_gpu(value: Any) -> Any:
        if isinstance(value, Tensor):
            return torch.empty_strided(
                value.shape, value.stride(), dtype=value.dtype, device=device
            )
        return tuple(map(on_gpu, value)) if isinstance(value, tuple) else value

    if substitute := SUBSTITUTES.get(call.operator.name):
        return substitute(*call.args, **call.kwargs)
    if call.operator.unread:  # The results were given as arguments.
        written = call.written()
        return written[0] if len(written) == 1 else tuple(written)
    kwargs = {key: _as_meta(value) for key, value in call.kwargs.items()}
    try:
        result = call.operator.func(*_as_meta(call.args), **kwargs)
    except NotImplementedError:
        link.refuse(
            f"{call.operator.qualified_name} cannot be captured without a GPU",
            "leave it out of the captured run",
        )
    return on_gpu(result)


def _without_cudnn(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        if getattr(args[0], "is_cuda", False):
            link.note(
                f"{link.user_line()}: a recurrent layer is timed as PyTorch's own kernels, which "
                "take more launches than cuDNN's"
            )
        was_enabled = torch._C._get_cudnn_enabled()
        torch._C._set_cudnn_enabled(False)
        try:
            return function(*args, **kwargs)
        finally:
            torch._C._set_cudnn_enabled(was_enabled)

    return run


def _without_cupti(function: Callable[..., Any]) -> Callable[..., Any]:
    """The script's profiler sees only the CPU."""
    on_cpu = {torch.profiler.ProfilerActivity.CPU}
    return lambda config, activities, *args, **kwargs: function(config, on_cpu, *args, **kwargs)


def install() -> None:
    profiler = torch.autograd.profiler
    profiler._prepare_profiler = _without_cupti(profiler._prepare_profiler)
    profiler._enable_profiler = _without_cupti(profiler._enable_profiler)
    # Recurrent layers start cuDNN before they call any operator.
    for name in ("lstm", "gru", "rnn_tanh", "rnn_relu"):
        setattr(torch._VF, name, _without_cudnn(getattr(torch._VF, name)))
    torch.nn.RNNBase.flatten_parameters = _without_cudnn(torch.nn.RNNBase.flatten_parameters)
    torch.cuda._device_count_nvml = lambda: -1  # It would count this machine's own GPUs.
