"""Keeps the script from replacing real checkpoints with weights that were never computed."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import torch

from . import link
from .imports import after_import


def _skipped_once_on_gpu(
    save: Callable[..., Any], target_key: str = "", result: object = None
) -> Callable[..., Any]:
    """`target_key` names the second parameter, if that may be a buffer, which is no checkpoint."""

    @functools.wraps(save)
    def save_or_skip(*args: Any, **kwargs: Any) -> Any:
        target = args[1] if len(args) > 1 else kwargs.get(target_key)
        is_file = not target_key or isinstance(target, str | os.PathLike)
        if not (is_file and torch.cuda.is_initialized() and torch.cuda.memory_allocated() > 0):
            return save(*args, **kwargs)
        link.note(f"{link.user_line()}: a checkpoint was not saved, since no weights are computed")
        return result

    return save_or_skip


def _patch_safetensors(module: Any) -> None:
    module.save_file = _skipped_once_on_gpu(module.save_file)


def _patch_distributed_checkpoints(module: Any) -> None:
    done: Future[None] = Future()
    done.set_result(None)
    module.save = _skipped_once_on_gpu(module.save)
    module.save_state_dict = _skipped_once_on_gpu(module.save_state_dict)
    module.async_save = _skipped_once_on_gpu(module.async_save, result=done)


def install() -> None:
    torch.save = _skipped_once_on_gpu(torch.save, "f")
    after_import("safetensors.torch", _patch_safetensors)
    after_import("torch.distributed.checkpoint.state_dict_saver", _patch_distributed_checkpoints)
