"""Lets one process make the groups of a whole job, with no rendezvous and no connection."""

from __future__ import annotations

import datetime
import functools
import os
from collections.abc import Iterator
from typing import Any

import torch.distributed as dist
from torch.distributed import distributed_c10d as c10d

from . import link
from .imports import after_import

#: What the stand-in for NCCL accepts as the unique id that another rank would have stored.
UNIQUE_ID = b"rankcast".ljust(128, b"\0")
#: No work ends until the host waits for it, and a watchdog must not take that for a hang.
FOR_EVER = datetime.timedelta(days=7)

_stores: list[LoneStore] = []  # C++ keeps only the C++ half of each alive.


class LoneStore(dist.Store):  # type: ignore[misc]
    """A store that never waits, since no other rank will write to it."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__()
        self.values: dict[str, bytes] = {}
        _stores.append(self)

    def set(self, key: str, value: str | bytes) -> None:
        self.values[key] = value.encode() if isinstance(value, str) else bytes(value)

    def get(self, key: str) -> bytes:
        return self.values.get(key, UNIQUE_ID)

    def add(self, key: str, amount: int) -> int:
        """Each of the other ranks is taken to have added as much."""
        total = int(self.values.get(key, 0)) + amount * int(os.environ["WORLD_SIZE"])
        self.set(key, str(total))
        return total

    def compare_set(self, key: str, expected: str | bytes, desired: str | bytes) -> bytes:
        self.set(key, desired)
        return self.get(key)

    def check(self, keys: list[str]) -> bool:
        return all(key in self.values for key in keys)

    def wait(self, keys: list[str], timeout: object = None) -> None:
        pass

    def delete_key(self, key: str) -> bool:
        return self.values.pop(key, None) is not None

    def num_keys(self) -> int:
        return len(self.values)

    def clone(self) -> LoneStore:
        return self


def _rendezvous(
    url: str, rank: int = -1, world_size: int = -1, **options: object
) -> Iterator[tuple[LoneStore, int, int]]:
    ranks = int(os.environ["WORLD_SIZE"])
    if world_size not in (-1, ranks):
        link.refuse(
            f"the script asks for a world of {world_size}, and the capture has {ranks}",
            f"give --ranks {world_size}",
        )
    yield LoneStore(), int(os.environ["RANK"]), ranks


class _AnyBackend(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return type(instance).__name__ == "FakeProcessGroup"


class _GlooStandIn(metaclass=_AnyBackend):
    """Gloo would connect to the other ranks, so PyTorch's fake backend takes its place."""

    def __new__(cls, store: object, rank: int, size: int, *args: object, **kwargs: object) -> Any:
        from torch.testing._internal.distributed.fake_pg import FakeProcessGroup

        return FakeProcessGroup._create_internal(rank, size)


def _announce_new_groups() -> None:
    """A communicator that is split from another learns its size from the others, or from here."""
    make, split = c10d._new_process_group_helper, dist.ProcessGroup.split_group

    @functools.wraps(make)
    def make_announced(size: int, position: int | None, *args: Any, **kwargs: Any) -> Any:
        if position is not None and position >= 0:
            link.declare("split", size=size, position=position)
        return make(size, position, *args, **{**kwargs, "timeout": FOR_EVER})

    def split_announced(parent: Any, ranks: list[int], **kwargs: Any) -> Any:
        if parent.rank() in ranks:
            link.declare("split", size=len(ranks), position=ranks.index(parent.rank()))
        return split(parent, ranks, **{**kwargs, "timeout": FOR_EVER})

    c10d._new_process_group_helper = make_announced
    dist.ProcessGroup.split_group = split_announced


def _refuse_symmetric_memory(module: Any) -> None:
    def refuse(*args: object, **kwargs: object) -> None:
        link.refuse(
            "symmetric memory cannot be captured",
            "turn it off, with what rests on it, such as asynchronous tensor parallelism",
        )

    module.empty = module.rendezvous = module.get_symm_mem_workspace = refuse


def install() -> None:
    os.environ.update(TORCH_NCCL_ENABLE_MONITORING="0", TORCH_NCCL_DUMP_ON_TIMEOUT="0")
    c10d.rendezvous = dist.rendezvous = _rendezvous
    dist.TCPStore = dist.FileStore = LoneStore
    c10d.ProcessGroupGloo = _GlooStandIn
    # DDP's telemetry casts a backend that is named gloo to the real class, and reads its fields.
    dist.Logger.set_construction_data_and_log = lambda *args, **kwargs: None
    for module in (c10d, dist):
        module._set_pg_timeout = module.set_timeout = lambda *args, **kwargs: None
    _announce_new_groups()
    after_import("torch.distributed._symmetric_memory", _refuse_symmetric_memory)
