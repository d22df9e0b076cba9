"""The way to `rankcast capture`, through the preloaded stand-in library."""

from __future__ import annotations

import atexit
import ctypes
import functools
import json
import os
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, NoReturn

#: The modules through which PyTorch calls the agent, and the agent calls an operator.
DISPATCHER = ("torch._compile", "torch._dynamo.eval_frame", "torch._ops")

_library = ctypes.CDLL("libcuda.so.1")


def _function(name: str, result: Any, *parameters: Any) -> Any:
    function = _library[name]
    function.restype = result
    function.argtypes = parameters
    return function


#: The thread's kernels since it last asked, and from bit 32 on its copies.
take_launches = _function("rankcastLaunches", ctypes.c_uint64)
KERNELS = 0xFFFFFFFF
run_operator = _function(
    "rankcastRunOperator", None, ctypes.c_uint32, ctypes.c_int, ctypes.c_uint64
)
label_calls = _function("rankcastLabelCalls", None, ctypes.c_uint64)
label_buffer = _function("rankcastLabelBuffer", None, ctypes.c_void_p, ctypes.c_uint64)
_last_kernel = _function("rankcastLastKernel", ctypes.c_char_p)
_declare = _function("rankcastDeclare", ctypes.c_int64, ctypes.c_char_p)


def last_kernel() -> str:
    """Its name, without its parameters."""
    name: str = _last_kernel().decode(errors="replace").replace("(anonymous namespace)::", "")
    return name.split("(")[0].split("<")[0].removeprefix("void ")


def declare(what: str, **facts: object) -> int:
    text = json.dumps({"what": what, **facts}, ensure_ascii=False)
    return int(_declare(text.encode(errors="replace")))


@functools.cache
def note(text: str) -> None:
    declare("note", text=text)


def refuse(problem: str, remedy: str, place: str | None = None) -> NoReturn:
    """Ends the capture. An exception would not do, since the script might catch it."""
    sys.stdout.flush()
    declare("refusal", place=place or user_line(), problem=problem, remedy=remedy)
    leave()


_clean_ups: list[Callable[[], None]] = []


def clean_up_with(function: Callable[[], None]) -> None:
    """It is called whether the script ends by itself or is stopped."""
    _clean_ups.append(function)
    atexit.register(function)


def leave() -> NoReturn:
    """Ends the process without the script's own clean-up, which might save a checkpoint."""
    for function in _clean_ups:
        function()
    sys.stdout.flush()
    sys.stderr.flush()
    if "multiprocessing" in sys.modules:
        for child in sys.modules["multiprocessing"].active_children():
            child.kill()
    os._exit(0)


@functools.cache
def _shown_path(file: str, module: str) -> str | None:
    """None for code that is not the user's or their framework's."""
    package = module.partition(".")[0]
    if package in ("torch", "triton", __package__) or package in sys.stdlib_module_names:
        return None
    if not module or (file.startswith("<") and module != "__main__"):  # It was generated.
        return None
    relative = os.path.relpath(file)
    return file.rpartition("site-packages/")[2] if relative.startswith("..") else relative


def _innermost_line(frame: FrameType | None) -> str | None:
    while frame is not None:
        if path := _shown_path(frame.f_code.co_filename, frame.f_globals.get("__name__", "")):
            return f"{path}:{frame.f_lineno}"
        frame = frame.f_back
    return None


def calling_module(*between: str) -> str:
    """The innermost caller, other than the agent, the dispatcher and the modules `between`."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        module: str = frame.f_globals.get("__name__", "")
        if not module.startswith(("rankcast_capture", *DISPATCHER, *between)):
            return module
        frame = frame.f_back
    return "torch.autograd"  # Its threads have no other frames.


def user_line() -> str:
    """The innermost line outside torch. The backward pass has none, and takes the main thread's."""
    # No frame may hold itself in a variable: the cycle would keep its callers' tensors alive.
    main = threading.main_thread().ident or 0
    own = _innermost_line(sys._getframe(1))
    return own or _innermost_line(sys._current_frames().get(main)) or "the script"
