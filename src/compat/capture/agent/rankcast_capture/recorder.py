"""Sees each operator that the script calls, runs it on the stand-ins, and reports its kernels."""

from __future__ import annotations

import os
import runpy
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch._C._dynamo import eval_frame
from torch.utils._python_dispatch import TorchDispatchMode

from . import costs, evaluation, host_memory, libraries, link, values
from .costs import Cost
from .exchanges import Exchanges
from .operators import NO_DISPATCH, Call, Operator

FAKE_MODE = torch._C._TorchDispatchModeKey.FAKE
ON_GPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CUDA)


def _read_declared_costs() -> dict[str, Callable[..., Any]]:
    path = os.environ.get("RANKCAST_CAPTURE_COSTS")
    declared = runpy.run_path(path).get("COSTS") if path else {}
    if not isinstance(declared, dict) or not all(map(callable, declared.values())):
        remedy = 'write: COSTS = {"mylib::op": lambda x, y: {"flops": ..., "bytes": ...}}'
        link.refuse("it does not define COSTS as a dict of functions", remedy, place=path)
    return declared


def _is_opaque(operator: Operator) -> bool:
    """If not, it is followed inside, since it may consist of operators that are known."""
    if not operator.is_aten:
        return not operator.parameters
    if operator.name == "masked_scatter_backward":  # The host sums its mask.
        return False
    has_rule = operator.needs_a_gpu or operator.name == "lift_fresh"
    return has_rule or operator.has_own_kernel or costs.is_known(operator)


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def __init__(self, folder: str) -> None:
        super().__init__()
        self.operators: dict[Any, Operator] = {}
        self.definitions: dict[str, int] = {}
        self.declared = _read_declared_costs()
        self.exchanges = Exchanges(folder)
        self.inner = threading.local()
        self.is_forked = False
        os.register_at_fork(after_in_child=lambda: setattr(self, "is_forked", True))
        link.take_launches()
        skip = eval_frame._FrameAction.SKIP
        strategy = eval_frame._FrameExecStrategy(skip, skip)
        eval_frame.set_code_exec_strategy(Recorder.__torch_dispatch__.__code__, strategy)

    def enter_in_all_threads(self) -> None:
        """A thread of the script's own may prefetch batches to the GPU, for one."""
        thread_type: Any = threading.Thread
        run = thread_type._bootstrap_inner

        def run_in_mode(thread: threading.Thread) -> None:
            torch._C._push_on_torch_dispatch_stack(self)
            try:
                run(thread)
            finally:
                torch._C._pop_torch_dispatch_stack(None)

        thread_type._bootstrap_inner = run_in_mode
        self.__enter__()

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """The constructor does that itself, at no cost for each call."""
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if self.is_forked or torch._C._get_dispatch_mode(FAKE_MODE) is not None:
            return func(*args, **kwargs)
        for kind in types:
            if kind.__torch_dispatch__ is not NO_DISPATCH:
                return NotImplemented  # A DTensor, for one, comes back as its local operators.
        operator = self.operators.get(func) or self.operators.setdefault(func, Operator(func))
        if operator.is_composite and operator.qualified_name not in self.declared:
            with self:
                return func.decompose(*args, **kwargs)
        if operator.is_idle:
            return func(*args, **kwargs)
        call = Call(operator, args, kwargs)
        device = call.device()
        if operator.namespace == "c10d":
            return self._exchange(call, device)
        if device is None:
            return host_memory.run_on_cpu(call)
        self.record_stray_kernels(device)
        return self._run(call, device)

    def record(self, name: str, cost: Cost, device: int) -> None:
        doubt = cost.doubt and f"{link.user_line()}: {cost.doubt}"
        key = f"{name}{cost.kernels}{doubt}"
        if key not in self.definitions:
            kernels = [{"count": 1, **kernel} for kernel in cost.kernels]
            self.definitions[key] = link.declare(
                "operator", name=name, kernels=kernels, doubt=doubt
            )
        link.run_operator(self.definitions[key], device, torch._C._cuda_getCurrentRawStream(device))

    def declared_cost(self, name: str, /, *args: Any, **kwargs: Any) -> Cost | None:
        if name not in self.declared:
            return None
        try:
            return costs.declared_cost(self.declared[name](*args, **kwargs))
        except Exception as error:
            link.refuse(
                f"the declared cost of {name} failed: {error}",
                "give it the operator's parameters, and return its flops and bytes",
                place=os.environ["RANKCAST_CAPTURE_COSTS"],
            )

    def record_stray_kernels(self, device: int) -> None:
        """Those that an extension has launched by itself, whose arguments cannot be seen."""
        if launches := link.take_launches() & link.KERNELS:
            name = link.last_kernel()
            doubt = f"{name} ran just before, outside any operator, so only its launch counts"
            doubt += "; see --costs"
            unseen = Cost([costs.memory_kernel(0, launches)], doubt)
            self.record(name, self.declared_cost(name) or unseen, device)

    def _exchange(self, call: Call, device: int | None) -> Any:
        if device is not None:
            self.record_stray_kernels(device)
        result = self.exchanges.run(call)
        if self.exchanges.avoids_nccl(call) and torch.cuda.is_initialized():
            doubt = "this call is on a gloo group, and its time is left out"
            self.record(call.operator.name, Cost([], doubt), torch.cuda.current_device())
        launches = link.take_launches()
        if launches and device is not None:  # Lists of tensors are copied to and from one buffer.
            count = (launches & link.KERNELS) + (launches >> 32)
            copies = Cost([costs.memory_kernel(costs.footprint(call.inputs), count)])
            self.record(call.operator.name, copies, device)
        return result

    def _run(self, call: Call, device: int) -> Any:
        operator = call.operator
        if operator.is_aten and self._has_host_result(call):
            return self._run_for_host(call, device)
        if operator.name in evaluation.MASK_USERS and evaluation.replace_masks(call):
            torch.cuda.current_stream(device).synchronize()
        is_declared = operator.qualified_name in self.declared
        is_opaque = is_declared or _is_opaque(operator)
        if operator.needs_a_gpu:
            result, launches = libraries.run_without_library(call, device), 1
            link.take_launches()
        else:
            result, launches = self._launch(call, is_opaque)
        call.keep_outputs(result)
        if is_declared or launches:
            declared = self.declared_cost(operator.qualified_name, *call.args, **call.kwargs)
            self.record(operator.name, declared or costs.cost_of(call, launches or 1), device)
        if operator.is_aten and is_opaque:
            evaluation.evaluate(call)
        elif is_opaque or launches:
            values.forget(call.outputs + call.written())
        return result

    def _launch(self, call: Call, is_opaque: bool) -> tuple[Any, int]:
        """The call's result, and the launches that were not those of operators within it."""
        in_triton = 0
        if is_opaque:
            self.inner.triton_launches = 0
            try:
                result = call.operator.func(*call.args, **call.kwargs)
            finally:
                in_triton = vars(self.inner).pop("triton_launches", 0)
        else:
            with self:
                result = call.operator.func.redispatch(ON_GPU, *call.args, **call.kwargs)
        launched = link.take_launches()
        return result, in_triton + (launched & link.KERNELS) + (launched >> 32)

    def absorbs_triton_launch(self) -> bool:
        """One within an operator whose cost is known is a part of that operator."""
        if is_inside := hasattr(self.inner, "triton_launches"):
            self.inner.triton_launches += 1
        return is_inside

    @staticmethod
    def _has_host_result(call: Call) -> bool:
        """Whether the host would read the GPU's memory to finish the call."""
        operator = call.operator
        if torch.Tag.dynamic_output_shape in operator.tags:
            is_fixed = operator.name in evaluation.MASK_USERS or operator.name == "_ctc_loss"
            return not (is_fixed or operator.needs_a_gpu) and call["output_size"] is None
        return operator.name in ("_local_scalar_dense", "equal")

    def _run_for_host(self, call: Call, device: int) -> Any:
        if call.operator.name == "_local_scalar_dense":
            result = evaluation.read_scalar(call.args[0])
        elif call.operator.name == "equal":
            result = evaluation.compare(call)
        else:
            result = evaluation.run_with_dynamic_shape(call)
        call.keep_outputs(result)
        self.record(call.operator.name, costs.cost_of(call, 1), device)
        torch.cuda.current_stream(device).synchronize()
        return result
