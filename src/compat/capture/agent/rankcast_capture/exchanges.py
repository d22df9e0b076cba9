"""Calls of torch.distributed: what each one is, and the small values that it brings.

In a collective, the other members are taken to hold what this rank holds. Integers that are sent
or broadcast, such as shapes and pickled objects, really pass between the ranks, through files.
"""

from __future__ import annotations

import collections
import functools
import os
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor

from . import link, values
from .operators import Call, tensors_in
from .values import Trust, is_small, on_host

#: By the start of an operator's name, with the longer of two like names first.
KINDS = {
    "allreduce": "all_reduce",
    "allgather": "all_gather",
    "reduce_scatter": "reduce_scatter",
    "alltoall": "alltoall",
    "broadcast": "broadcast",
    "reduce": "reduce",
    "gather": "gather",
    "scatter": "scatter",
    "barrier": "barrier",
    "monitored_barrier": "barrier",
    "send": "send",
    "recv": "receive",
}
#: The modules between a caller of torch.distributed and the agent.
CALL_PATH = (
    "torch.distributed.distributed_c10d",
    "torch.distributed.c10d_logger",
    "torch.distributed._functional_collectives",
)


class Group(NamedTuple):
    number: int
    members: list[int]
    position: int


def _group_name(group: Any) -> str:
    name = str(group.group_desc).removeprefix("mesh_")
    return {"default_pg": "world", "default": "world", "undefined": "group"}.get(name, name)


class Mailbox:
    """Files that are named for their sender, and for where and when they were sent."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.counts: collections.Counter[str] = collections.Counter()
        self.latest: dict[tuple[str, int], bytes] = {}

    def _next_name(self, way: str, channel: str) -> str:
        self.counts[way + channel] += 1
        return f"{channel}-{self.counts[way + channel]}"

    def post(self, channel: str, tensor: Tensor) -> None:
        trust = values.settle(tensor)
        flat = on_host(tensor).flatten().clone(memory_format=torch.contiguous_format)
        path = f"{self.folder}/{os.environ['RANK']}-{self._next_name('out', channel)}"
        with open(path + ".part", "wb") as file:
            file.write(bytes([trust]) + bytes(flat.view(torch.uint8).tolist()))
        os.rename(path + ".part", path)

    def expect(self, channel: str, peer: int, tensor: Tensor) -> None:
        name = self._next_name("in", channel)
        values.expect(tensor, functools.partial(self._collect, channel, name, peer))

    def _collect(self, channel: str, name: str, peer: int, tensor: Tensor) -> Trust:
        """A peer that has been stopped is taken to send what it sent last."""
        source = link.declare("value", peer=peer, name=name) if tensor.numel() else -1
        if source >= 0:
            with open(f"{self.folder}/{source}-{name}", "rb") as file:
                content = file.read()
            self.latest[channel, len(content) - 1] = content
        if (channel, tensor.nbytes) not in self.latest:
            tensor.zero_()
            return Trust.GUESSED if tensor.numel() else Trust.REAL
        content = self.latest[channel, tensor.nbytes]
        tensor.copy_(
            torch.frombuffer(bytearray(content[1:]), dtype=tensor.dtype).view(tensor.shape)
        )
        return Trust(content[0])


class Exchanges:
    def __init__(self, folder: str) -> None:
        self.mailbox = Mailbox(folder)
        self.groups: dict[str, Group] = {}
        self.labels: dict[tuple[object, ...], int] = {}

    def run(self, call: Call) -> Any:
        name = call.operator.name.lstrip("_")
        kind = next((kind for start, kind in KINDS.items() if name.startswith(start)), None)
        if kind is None or call["process_group"] is None:
            return call.operator.func(*call.args, **call.kwargs)
        if name.startswith("recv_any"):
            link.refuse("a receive from any rank cannot be captured", "name its source")
        group = self._group(dist.ProcessGroup.unbox(call["process_group"]))
        position = call.first_of("root_rank", "dst", "src") or 0
        label = self._label(group, kind, position)
        if kind not in ("send", "receive"):
            link.label_calls(label)
        elif call.inputs[0].is_cuda:
            link.label_buffer(call.inputs[0].data_ptr(), label)
        try:
            result = call.operator.func(*call.args, **call.kwargs)
        finally:
            link.label_calls(0)
        if kind in ("send", "receive", "broadcast"):
            self._pass_values(call.inputs, kind, group, position)
        elif kind != "barrier":
            _mirror_values(call, kind, group)
        return result

    @staticmethod
    def avoids_nccl(call: Call) -> bool:
        """Whether gloo would carry the call. That is refused for the large tensors of a GPU."""
        if call["process_group"] is None or not call.inputs:
            return False
        group = dist.ProcessGroup.unbox(call["process_group"])
        backend = group._get_backend(call.inputs[0].device)
        if group.size() == 1 or type(backend).__name__ != "FakeProcessGroup":
            return False
        if any(tensor.is_cuda and not is_small(tensor) for tensor in call.inputs):
            link.refuse("gloo carries tensors of the GPU, and only NCCL is modelled", 'use "nccl"')
        return True

    def _group(self, group: Any) -> Group:
        if group.group_name not in self.groups:
            members = dist.get_process_group_ranks(group)
            known = dist.distributed_c10d._world.pg_group_ranks
            alike = [other.group_name for other, ranks in known.items() if list(ranks) == members]
            ordinal = alike.index(group.group_name)
            number = link.declare(
                "group", name=_group_name(group), members=members, ordinal=ordinal
            )
            self.groups[group.group_name] = Group(number, members, group.rank())
        return self.groups[group.group_name]

    def _label(self, group: Group, kind: str, position: int) -> int:
        place = link.user_line()
        key = (group.number, kind, position, place)
        if key not in self.labels:
            facts = {"group": group.number, "kind": kind, "position": position, "place": place}
            self.labels[key] = link.declare("label", **facts)
        return self.labels[key]

    def _pass_values(self, tensors: list[Tensor], kind: str, group: Group, position: int) -> None:
        """A channel has the same name for all ranks that differ only by a shift."""
        members, peer = group.members, group.members[position]
        sends = kind == "send" or (kind == "broadcast" and position == group.position)
        distance = (peer - members[group.position]) * (1 if sends else -1)
        shape = f"{len(members)}x{members[-1] - members[0]}"
        channel = f"root{position}of{shape}" if kind == "broadcast" else f"by{distance}"
        for tensor in tensors:
            if values.is_float(tensor) or tensor.numel() > values.MOST_INTEGERS:
                if not sends and (kind == "receive" or values.known_trust(tensor) != Trust.REAL):
                    values.forget([tensor])
            elif sends:
                self.mailbox.post(channel, tensor if is_small(tensor) else torch.zeros(0))
            else:
                self.mailbox.expect(channel, peer, tensor if is_small(tensor) else torch.zeros(0))


def _own_share(whole: Tensor, sizes: list[int] | None, group: Group) -> Tensor:
    if sizes:
        return whole.split(sizes)[group.position]
    return whole.flatten().chunk(len(group.members))[group.position]


def _mirror_values(call: Call, kind: str, group: Group) -> None:
    in_place = kind in ("all_reduce", "reduce")
    outputs, inputs = tensors_in(call.args[:1]), tensors_in(call.args[: 1 if in_place else 2][-1:])
    if not inputs or not all(is_small(t) and t.numel() for t in inputs + outputs):
        values.forget(outputs)
        return
    trust = min(map(values.settle, inputs))
    if len(group.members) > 1 and not link.calling_module(*CALL_PATH).startswith("torch."):
        trust = min(trust, Trust.MIRRORED)  # PyTorch itself only checks that the ranks agree.
    sources = [on_host(tensor) for tensor in inputs]
    size = len(group.members)
    if kind in ("reduce_scatter", "alltoall", "scatter"):
        if len(sources) == size and (kind == "alltoall" or len(outputs) == 1):
            sources = [sources[group.position]]
        else:
            sources = [_own_share(whole, call["input_split_sizes"], group) for whole in sources]
    if (
        call["reduce_op"] is not None
        and dist.ReduceOp.unbox(call["reduce_op"]) == dist.ReduceOp.SUM
    ):
        sources = [source * size for source in sources]
    for number, output in enumerate(outputs):
        source = sources[number % len(sources)].flatten()
        copies, rest = divmod(output.numel(), max(source.numel(), 1))
        if rest or not source.numel():
            values.forget([output])
        else:
            on_host(output).copy_(source.repeat(copies).view(output.shape))
            values.mark([output], trust)
