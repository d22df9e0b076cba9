"""Really trains the scripts of train.py on CPUs with gloo, and writes what each rank's fourth step
communicates and multiplies: oracle.py FOLDER NAME..."""

import json
import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import flop_registry

FOLDER, NAMES, RANKS = Path(sys.argv[1]), sys.argv[2:], 4
# The kind of each operator, and which of its arguments is the rank's input.
CALLS = {
    "allreduce_": ("all_reduce", 0),
    "_allgather_base_": ("all_gather", 1),
    "allgather_into_tensor_coalesced_": ("all_gather", 1),
    "_reduce_scatter_base_": ("reduce_scatter", 1),
    "reduce_scatter_tensor_coalesced_": ("reduce_scatter", 1),
    "alltoall_base_": ("alltoall", 1),
    "broadcast_": ("broadcast", 0),
    "send": ("send", 0),
    "recv_": ("receive", 0),
}


class Witness(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.flops = [], 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if any(kind.__name__ in ("DTensor", "AsyncCollectiveTensor") for kind in types):
            return NotImplemented
        name = func.overloadpacket.__name__
        if func.namespace == "_c10d_functional" and name != "_wrap_tensor_autograd":
            with self:
                return func.redispatch(torch._C.DispatchKeySet(torch._C.DispatchKey.CPU), *args)
        result = func(*args, **(kwargs or {}))
        if func.namespace == "c10d":
            kind, position = CALLS[name]
            self.calls.append([kind, sum(tensor.nbytes for tensor in tree_leaves(args[position]))])
        elif name in ("mm", "addmm", "bmm"):
            self.flops += flop_registry[func.overloadpacket](*args, out_val=result)
        return result


def run_rank(rank):
    dist.init_process_group("gloo", f"file://{FOLDER}/store", rank=rank, world_size=RANKS)
    seen = {}
    for name in NAMES:
        step = train.trainer(name)
        for _ in range(3):
            step()
        with Witness() as witness:
            step()
        seen[name] = {"calls": witness.calls, "flops": witness.flops}
    (FOLDER / f"{rank}.json").write_text(json.dumps(seen))
    dist.barrier()
    os._exit(0)


os.environ["GLOO_SOCKET_IFNAME"] = "lo"
torch.set_num_threads(1)
sys.argv[1:] = ["", "cpu"]
# Imported before the fork, so that the ranks share the work.
import torch._dynamo  # noqa: E402
import torch.distributed.pipelining  # noqa: E402
import train  # noqa: E402

torch.multiprocessing.start_processes(run_rank, nprocs=RANKS, start_method="fork")
