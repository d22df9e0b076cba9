"""Keeps the script from replacing real checkpoints with weights that were never computed.

A checkpoint goes to the capture's own folder instead, where the script finds it again if it reads,
copies or renames it. No real checkpoint is deleted to make room for it.
"""

from __future__ import annotations

import builtins
import contextlib
import functools
import hashlib
import io
import os
import re
import shutil
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from . import host_memory, link, steps
from .imports import after_import

#: The usual endings of a checkpoint's files, and the usual names of its folder.
CHECKPOINT = re.compile(
    r"\.(pt|pth|ckpt|bin|safetensors|distcp)(\.\w+)?$|/(checkpoint-|global_step|step-)\d+(/|$)"
)
Function = Callable[..., Any]
#: Stands for a path that is given by a keyword, in which case the call is passed on as it is.
ABSENT: Any = object()


@functools.cache
def _note_unsaved() -> None:
    """Only of the first file, since a checkpoint has many."""
    link.note(f"{link.user_line()}: a checkpoint was not saved, since no weights are computed")


def _uses_gpu() -> bool:
    return bool(torch.cuda.is_initialized() and torch.cuda.max_memory_allocated() > 0)


def _holds_weights(content: object) -> bool:
    return any(
        isinstance(leaf, torch.nn.Module)
        or (isinstance(leaf, torch.Tensor) and (leaf.is_cuda or host_memory.is_blank(leaf)))
        for leaf in tree_leaves(content)
    )


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


class Diversion:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.made_folders: list[str] = []

    def substitute(self, path: Any) -> str:
        """The ranks share these files, as they would share the real ones."""
        name = hashlib.sha256(os.fsencode(os.path.abspath(path))).hexdigest()
        return f"{self.folder}/saved-{name}"

    def was_diverted(self, path: Any) -> bool:
        return _is_path(path) and os.access(self.substitute(path), os.F_OK)

    def is_protected(self, path: Any) -> bool:
        """Before the first step, a file of such a name is more likely a download."""
        if not _is_path(path) or not steps.has_trained():
            return False
        whole = os.fsdecode(os.path.abspath(path))
        if whole.startswith(self.folder):
            return False
        return CHECKPOINT.search("/" + os.path.relpath(whole)) is not None

    def to_read(self, path: Any) -> Any:
        return self.substitute(path) if self.was_diverted(path) else path

    def reading(self, function: Function) -> Function:
        def read(path: Any = ABSENT, /, *args: Any, **kwargs: Any) -> Any:
            if path is ABSENT:
                return function(**kwargs)
            return function(self.to_read(path), *args, **kwargs)

        return read

    def opening(self, function: Function) -> Function:
        def open_file(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
            if ("w" in mode or "x" in mode) and self.is_protected(file):
                _note_unsaved()
                file = self.substitute(file)
            return function(self.to_read(file), mode, *args, **kwargs)

        return open_file

    def renaming(self, function: Function) -> Function:
        def rename(src: Any, dst: Any, **kwargs: Any) -> Any:
            if self.was_diverted(src):
                return function(self.substitute(src), self.substitute(dst))
            if self.is_protected(src):
                return None
            if self.is_protected(dst):
                _note_unsaved()
                return shutil.move(src, self.substitute(dst))
            return function(src, dst, **kwargs)

        return rename

    def making_folder(self, function: Function) -> Function:
        def mkdir(path: Any, *args: Any, **kwargs: Any) -> None:
            function(path, *args, **kwargs)
            if self.is_protected(path):
                self.made_folders.append(os.path.abspath(path))

        return mkdir

    def remove_empty_folders(self) -> None:
        """A real run would try to resume from them."""
        for folder in reversed(self.made_folders):
            with contextlib.suppress(OSError):
                os.rmdir(folder)

    def copying(self, function: Function) -> Function:
        def copy(src: Any, dst: Any, **kwargs: Any) -> Any:
            if self.was_diverted(src):
                os.close(os.open(self.substitute(dst), os.O_CREAT, 0o600))
            return function(src, dst, **kwargs)

        return copy

    def deleting(self, function: Function) -> Function:
        def delete(path: Any, *args: Any, **kwargs: Any) -> Any:
            if self.was_diverted(path):
                return function(self.substitute(path), *args, **kwargs)
            is_folder = function.__name__ == "rmtree" and _is_path(path)
            inside = os.walk(path) if is_folder else ()
            files = (os.path.join(folder, name) for folder, _, names in inside for name in names)
            if self.is_protected(path) or any(map(self.is_protected, files)):
                return link.note(f"{link.user_line()}: a real checkpoint was not deleted")
            return function(path, *args, **kwargs)

        return delete

    def saving(self, function: Function) -> Function:
        def save(obj: object, f: Any, *args: Any, **kwargs: Any) -> Any:
            holds_weights = _holds_weights(obj)
            if not _is_path(f) or not (holds_weights or _uses_gpu()):
                return function(obj, f, *args, **kwargs)
            _note_unsaved()
            kwargs.pop("_use_new_zipfile_serialization", None)
            with torch.serialization.skip_data() if holds_weights else contextlib.nullcontext():
                return function(obj, self.substitute(f), *args, **kwargs)

        return save

    def saving_nothing(self, function: Function) -> Function:
        def save_file(tensors: object, filename: Any, *args: Any, **kwargs: Any) -> Any:
            if _holds_weights(tensors) or _uses_gpu():
                _note_unsaved()
                tensors, filename = {}, self.substitute(filename)
            return function(tensors, filename, *args, **kwargs)

        return save_file


def _wrap(owners: list[Any], names: str, wrapper: Callable[[Function], Function]) -> None:
    for name in names.split():
        original = getattr(owners[0], name)
        wrapped = functools.wraps(original)(wrapper(original))
        for owner in owners:
            setattr(owner, name, wrapped)


def _skip_distributed_checkpoints(module: Any) -> None:
    def skip(*args: object, **kwargs: object) -> Future[None]:
        _note_unsaved()
        done: Future[None] = Future()
        done.set_result(None)
        return done

    _wrap([module], "save save_state_dict async_save", lambda _: skip)


def install(folder: str) -> None:
    diversion = Diversion(folder)
    _wrap([builtins, io], "open", diversion.opening)
    _wrap([os], "stat chmod utime", diversion.reading)
    _wrap([os], "rename replace", diversion.renaming)
    _wrap([os], "remove unlink", diversion.deleting)
    _wrap([os], "mkdir", diversion.making_folder)
    link.clean_up_with(diversion.remove_empty_folders)
    _wrap([shutil], "copyfile", diversion.copying)
    _wrap([shutil], "rmtree", diversion.deleting)
    _wrap([torch, torch.serialization], "save", diversion.saving)
    after_import(
        "safetensors.torch", lambda module: _wrap([module], "save_file", diversion.saving_nothing)
    )
    after_import("torch.distributed.checkpoint.state_dict_saver", _skip_distributed_checkpoints)
