"""Makes this process the rank, where the script would start its ranks by itself."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import torch

from . import link
from .imports import after_import

FOLDER_VARIABLE = "RANKCAST_CAPTURE_FOLDER"


def refuse_other_process(*args: object, **kwargs: object) -> NoReturn:
    link.refuse(
        "a process that the script has started would train, and a capture follows only the first",
        "give the command of one rank, or start the ranks with torchrun or "
        "torch.multiprocessing.spawn",
    )


def keep_from_training() -> None:
    """For the processes that a rank starts, such as its data loaders."""
    torch.cuda._lazy_call(refuse_other_process)
    for module in (torch.distributed, torch.distributed.distributed_c10d):
        module.rendezvous = module.TCPStore = refuse_other_process


class _Joined:
    def join(self, *args: object, **kwargs: object) -> bool:
        return True


def _run_here(
    fn: Callable[..., object], args: Any = (), nprocs: int = 1, *more: object, **options: object
) -> _Joined:
    if str(nprocs) not in (os.environ["LOCAL_WORLD_SIZE"], os.environ["WORLD_SIZE"]):
        link.refuse(
            f"the script spawns {nprocs} ranks, and the capture has {os.environ['WORLD_SIZE']}",
            f"give --ranks {nprocs}",
        )
    fn(int(os.environ["RANK"]) % nprocs, *args)
    return _Joined()


def _refuse_data_parallel(*args: object, **kwargs: object) -> None:
    link.refuse(
        "DataParallel drives several GPUs from one process, which cannot be captured",
        "use DistributedDataParallel, or give --ranks 1",
    )


def install(folder: str) -> None:
    def become_the_rank(config: Any, entrypoint: Any, args: list[Any], **options: Any) -> None:
        """In place of the agent of torchrun, on which other launchers are built too."""
        ranks = int(os.environ["WORLD_SIZE"])
        if (asked := config.max_nodes * config.nproc_per_node) != ranks:
            link.note(f"the launcher asks for a world of {asked}, and --ranks makes it {ranks}")
        if callable(entrypoint):
            entrypoint(*args)
            return
        words = [str(word).replace("${local_rank}", os.environ["LOCAL_RANK"]) for word in args]
        sys.stdout.flush()
        os.execvpe(entrypoint, [entrypoint, *words], {**os.environ, FOLDER_VARIABLE: folder})

    after_import(
        "torch.distributed.launcher.api", lambda api: setattr(api, "launch_agent", become_the_rank)
    )
    spawning: Any = importlib.import_module("torch.multiprocessing.spawn")
    torch.multiprocessing.start_processes = spawning.start_processes = _run_here
    torch.nn.DataParallel.replicate = _refuse_data_parallel
    os.register_at_fork(after_in_child=keep_from_training)
