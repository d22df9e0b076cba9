"""The part of `rankcast capture` that runs inside the user's script.

It needs only the standard library and the script's own torch. A script need not import it, except
to call `step`.
"""

from __future__ import annotations

import atexit
import gc
import os
import sys
from types import ModuleType

from .imports import after_import

LEAST_TORCH = (2, 9)
TESTED_TORCH = (2, 16)
#: Thresholds of Python's garbage collector.
USUAL, SELDOM = gc.get_threshold(), (200_000, 100)


def step() -> None:
    """Ends a training step, in a script that has no torch.optim optimizer to do so."""
    from . import steps

    steps.end_step(step)


def await_torch() -> None:
    after_import("torch", _start)
    if "RANKCAST_CAPTURE_FOLDER" in os.environ:
        gc.set_threshold(*SELDOM)


def _collect_as_usual() -> None:
    """Imports make a million objects and little garbage. Once the GPU is used, collections decide
    when its memory is freed, so they keep their usual pace."""
    gc.freeze()
    atexit.register(gc.unfreeze)
    if gc.get_threshold()[:2] == SELDOM:
        gc.set_threshold(*USUAL)


def _check_version(torch: ModuleType) -> None:
    from . import link

    version = str(torch.__version__)
    link.declare("torch", version=version)
    release = tuple(int(part) for part in version.split(".")[:2])
    cuda = torch.version.cuda
    if release < LEAST_TORCH or not str(cuda).startswith("13."):
        build = f"a build for CUDA {cuda}" if cuda else "a build without CUDA"
        link.refuse(
            f"torch {version}, {build}, cannot be captured",
            "install torch 2.9 or later for CUDA 13, which needs no GPU: pip install torch==2.16.0",
            place=sys.executable,
        )
    if release > TESTED_TORCH:
        link.note(f"torch {version} is newer than 2.16, the last that capture was checked with")


def _start(torch: ModuleType) -> None:
    # Only the first process is the rank. Those that it starts, such as data loaders, run as usual.
    folder = os.environ.pop("RANKCAST_CAPTURE_FOLDER", None)
    _check_version(torch)
    from . import launchers

    if folder is None:
        launchers.keep_from_training()
        return
    # Sharing them between processes would need the driver's management library.
    os.environ["TORCH_CUDA_EXPANDABLE_SEGMENTS_IPC"] = "0"

    from . import (
        compiler,
        extensions,
        libraries,
        process_groups,
        recorder,
        saving,
        steps,
        tracebacks,
    )

    mode = recorder.Recorder(folder)
    process_groups.install()
    compiler.install(mode, folder)
    extensions.install(mode)
    launchers.install(folder)
    libraries.install()
    saving.install(folder)
    steps.install()
    tracebacks.install()
    torch.cuda._lazy_call(_collect_as_usual)
    mode.enter_in_all_threads()
