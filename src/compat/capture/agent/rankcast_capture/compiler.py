"""torch.compile and Triton. Inductor writes its kernels as usual, but none is compiled."""

from __future__ import annotations

import os
import re
from typing import Any

import torch
from torch import Tensor

from . import costs, link, unfusing, values
from .costs import Cost
from .imports import after_import
from .operators import tensors_in
from .recorder import Recorder

#: Each of these would time kernels, or build one.
INDUCTOR_SETTINGS = {
    "shape_padding": False,
    "max_autotune": False,
    "max_autotune_gemm": False,
    "max_autotune_pointwise": False,
    "max_autotune_gemm_backends": "ATEN",
    "max_autotune_conv_backends": "ATEN",
    "coordinate_descent_tuning": False,
    "bundle_triton_into_fx_graph_cache": False,
    "compile_threads": 1,
}


def _flex_attention_cost(given: dict[str, Any]) -> Cost:
    """The mask's blocks say how many keys a query sees."""
    value = given["arg_V"]  # A tensor that is given twice has only its last name.
    key = given.get("arg_K", value)
    query = given.get("arg_Q", key)
    queries, keys = query.shape[2], key.shape[2]
    partial, full = (values.trusted_list(given.get(f"arg_{n}KV_NUM_BLKS")) for n in ("", "FULL_"))
    visible, doubt = (
        keys / 2,
        "the mask of flex_attention is not known, so it is taken to be causal",
    )
    if partial:
        blocks = (sum(partial) + sum(full or ())) / len(partial)
        visible, doubt = keys * blocks / given["arg_KV_IDX"].shape[-1], ""
    kernel = costs.attention_kernel(
        query, key, value, batch=query.shape[0], heads=query.shape[1], kv_heads=key.shape[1],
        queries=queries, keys=keys, visible_keys=visible, backward="arg_DO" in given,
    )  # fmt: skip
    return Cost([kernel], doubt)


def _launch(recorder: Recorder, name: str, given: dict[str, Any], is_fused: bool) -> None:
    """A kernel that Inductor fused reads or writes each of its tensors once."""
    if recorder.absorbs_triton_launch():
        return
    with torch.utils._python_dispatch._disable_current_modes():
        tensors = [tensor for tensor in tensors_in(given.values()) if tensor.is_cuda]
        device = tensors[0].get_device() if tensors else torch.cuda.current_device()
        recorder.record_stray_kernels(device)
        cost = recorder.declared_cost(name, **given)
        if cost is None and "arg_KV_NUM_BLKS" in given:
            cost = _flex_attention_cost(given)
        if cost is None:
            twice = [value for key, value in given.items() if key.startswith("in_out_ptr")]
            kernel = costs.memory_kernel(costs.footprint(tensors + twice))
            cost = Cost([kernel], "" if is_fused else costs.unknown(f"the Triton kernel {name}"))
        recorder.record(name, cost, device)
        if is_fused:
            values.forget(v for k, v in given.items() if "out_ptr" in k and isinstance(v, Tensor))
        else:  # It may have written any of them, but offsets and sizes are more often only read.
            values.forget(t for t in tensors if values.is_float(t) or not values.known_trust(t))


class InductorKernel:
    def __init__(self, recorder: Recorder, name: str, source: str) -> None:
        self.recorder = recorder
        self.name = name
        self.is_fused = name.startswith(("triton_poi", "triton_red", "triton_per", "triton_for"))
        found = re.search(rf"def {re.escape(name)}\((.*?)\)\s*:", source, re.DOTALL)
        self.parameters = re.findall(r"(?:^|,)\s*(\w+)", found[1]) if found else []

    def run(self, *args: Any, **options: Any) -> None:
        _launch(
            self.recorder, self.name, dict(zip(self.parameters, args, strict=False)), self.is_fused
        )


class DeviceFacts:
    """In place of Triton's helper, which would be compiled against the driver."""

    def get_device_properties(self, device: int) -> dict[str, int]:
        facts = torch.cuda.get_device_properties(device)
        return {
            "max_shared_mem": facts.shared_memory_per_block_optin,
            "multiprocessor_count": facts.multi_processor_count,
            "max_num_regs": facts.regs_per_multiprocessor,
            "warpSize": facts.warp_size,
        }


def install(recorder: Recorder, folder: str) -> None:
    # The user's own caches must not learn of kernels that were never built. The ranks share this.
    os.environ.update(
        TORCHINDUCTOR_CACHE_DIR=f"{folder}/inductor", TRITON_CACHE_DIR=f"{folder}/triton"
    )
    # This cache's entries hold the names of one rank's groups, and its keys do not.
    os.environ["TORCHINDUCTOR_AUTOGRAD_CACHE"] = "0"

    def patch_inductor(module: Any) -> None:
        for name, value in INDUCTOR_SETTINGS.items():
            setattr(module.config, name, value)
        module.AsyncCompile.triton = lambda self, kernel_name, source_code, *args, **kwargs: (
            InductorKernel(recorder, kernel_name, source_code)
        )

    def take_first_choice(module: Any) -> None:
        module.AlgorithmSelectorCache.make_precompile_fn = lambda *args, **kwargs: lambda: {}
        module.AlgorithmSelectorCache.make_benchmark_fn = lambda *args, **kwargs: (
            lambda choices: {choice: 1.0 + place for place, choice in enumerate(choices)}
        )

    def run_triton(kernel: Any, *args: Any, grid: object, warmup: bool, **kwargs: Any) -> None:
        named = {key: value for key, value in kwargs.items() if key in kernel.arg_names}
        if not warmup:
            given = {**dict(zip(kernel.arg_names, args, strict=False)), **named}
            _launch(recorder, kernel.__name__, given, is_fused=False)

    def patch_triton(module: Any) -> None:
        module.runtime.jit.JITFunction.run = run_triton
        module.runtime.autotuner.Autotuner._bench = lambda *args, **kwargs: [1.0, 1.0, 1.0]

    def patch_driver(module: Any) -> None:
        module.CudaUtils = DeviceFacts

    def refuse_cpp_wrapper(module: Any) -> None:
        if module.cpp_wrapper:
            link.refuse("Inductor's cpp_wrapper cannot be captured", "turn it off")

    after_import("torch._inductor.async_compile", patch_inductor)
    after_import("torch._inductor.select_algorithm", take_first_choice)
    after_import("torch._inductor.config", refuse_cpp_wrapper)
    unfusing.install()
    after_import("triton", patch_triton)
    after_import("triton.backends.nvidia.driver", patch_driver)
