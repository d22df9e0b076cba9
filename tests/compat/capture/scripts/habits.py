"""What scripts do around their steps: habits.py NAME. Tests find lines by their comments."""

import itertools
import os
import shutil
import sys
import threading
from pathlib import Path

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn


def checkpoints():
    model = nn.Linear(64, 64).cuda()
    optimizer = torch.optim.SGD(model.parameters())
    for _ in range(100):
        model(torch.randn(64, 64, device="cuda")).sum().backward()
        optimizer.step()
        torch.save(model.state_dict(), "partial")
        os.replace("partial", "last.pt")
        shutil.copy("last.pt", "best")
        model.load_state_dict(torch.load("last.pt"))
        with open("other.pth", "wb") as file:
            torch.save({"epoch": 1}, file)
        os.makedirs("checkpoint-6", exist_ok=True)
        Path("checkpoint-6/state.json").write_text("{}")
        shutil.rmtree("checkpoint-5")
        Path("old.ckpt").unlink()
        Path("log.txt").write_text("written")


def unusual_layers():
    """Without an optimizer."""
    lstm, lazy = nn.LSTM(64, 64).cuda(), nn.LazyLinear(64).cuda()
    ids = torch.arange(512).cuda()
    batches = []
    for _ in range(100):
        loader = threading.Thread(target=lambda: batches.append(torch.ones(2048).bool().cuda()))
        loader.start()
        loader.join()
        x = lazy(lstm(torch.randn(4, 8, 64, device="cuda"))[0])  # recurrent
        x = x.masked_scatter(batches.pop().view_as(x), x.erfinv())
        assert len(ids[torch.isin(ids, ids[:7])]) == 7
        assert len(ids[torch.rand(512, device="cuda") < 2]) == 512
        F.grid_sample(x[None], x.view(1, 32, 32, 2), align_corners=True).sum().backward()


def adversaries():
    """The second optimizer steps once for five steps of the first."""
    critic, generator = (nn.Linear(64, 64, bias=False).cuda() for _ in range(2))
    often, seldom = (torch.optim.SGD(part.parameters()) for part in (critic, generator))
    x = torch.randn(64, 64, device="cuda")
    for step in itertools.count(1):
        critic(x).sum().backward()
        often.step()
        if step % 5 == 0:
            generator(x).sum().backward()
            seldom.step()


def one_rank(rank, ranks, backend):
    dist.init_process_group(backend, "tcp://127.0.0.1:0", rank=rank, world_size=ranks)
    side = dist.new_group(backend="gloo")
    model = nn.parallel.DistributedDataParallel(nn.Linear(64, 64, bias=False).to(rank))
    optimizer = torch.optim.SGD(model.parameters())
    while True:
        model(torch.randn(64, 64, device=rank)).sum().backward()
        dist.barrier(side)  # gloo
        count = torch.tensor(3, device=rank)
        dist.all_reduce(count)
        assert count.item() == 3 * ranks  # mirrored
        optimizer.step()


def spawned(backend="nccl"):
    ranks = torch.cuda.device_count()
    torch.multiprocessing.spawn(one_rank, (ranks, backend), ranks)


def forked():
    process = torch.multiprocessing.get_context("fork").Process(
        target=one_rank, args=(0, 1, "nccl")
    )
    process.start()
    process.join()


def mistaken():
    torch.ones(64, 32, device="cuda") @ torch.ones(64, 32, device="cuda")  # mistake


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
