"""Small training scripts that run on GPUs, or for real on CPUs: train.py NAME [cpu]."""

import os
import sys

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn

DEVICE = sys.argv[2] if len(sys.argv) > 2 else "cuda"
WORDS, WIDTH, BATCH, LENGTH, HEADS = 256, 64, 8, 32, 4


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.q, self.k, self.v, self.out = (nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(4))
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH, bias=False)

    def forward(self, x):
        normed = self.norm(x)
        q, k, v = (
            part(normed).unflatten(-1, (-1, WIDTH // HEADS)).transpose(1, 2)
            for part in (self.q, self.k, self.v)
        )
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(x)))


def layers(blocks=2):
    return [nn.Embedding(WORDS, WIDTH), *(Block() for _ in range(blocks)), nn.Linear(WIDTH, WORDS)]


def tokens():
    return torch.randint(WORDS, (BATCH, LENGTH)).to(DEVICE)


def loss_of(scores, targets):
    return F.cross_entropy(scores.flatten(0, 1).float(), targets.flatten())


def ddp():
    model = nn.parallel.DistributedDataParallel(
        nn.Sequential(*layers()).to(DEVICE), bucket_cap_mb=0.1
    )

    def step():
        with model.no_sync():
            loss_of(model(tokens()), tokens()).backward()
        loss_of(model(tokens()), tokens()).backward()

    return model, step


def fsdp():
    from torch.distributed.fsdp import fully_shard
    from torch.utils.checkpoint import checkpoint

    mesh = dist.init_device_mesh(DEVICE, (dist.get_world_size(),))
    model = nn.Sequential(*layers()).to(DEVICE)
    for block in model[1:-1]:
        block.forward = lambda x, run=block.forward: checkpoint(run, x, use_reentrant=False)
        fully_shard(block, mesh=mesh)
    fully_shard(model, mesh=mesh)
    return model, lambda: loss_of(model(tokens()), tokens()).backward()


def tensor_parallel():
    from torch.distributed.fsdp import fully_shard
    from torch.distributed.tensor import parallel

    mesh = dist.init_device_mesh(
        DEVICE, (dist.get_world_size() // 2, 2), mesh_dim_names=("dp", "tp")
    )
    model = nn.Sequential(*layers()).to(DEVICE)
    plan = {name: parallel.ColwiseParallel() for name in ("q", "k", "v", "up")}
    plan.update(out=parallel.RowwiseParallel(), down=parallel.RowwiseParallel())
    for block in model[1:-1]:
        parallel.parallelize_module(block, mesh["tp"], plan)
    fully_shard(model, mesh=mesh["dp"])
    return model, lambda: loss_of(model(tokens()), tokens()).backward()


def pipeline():
    from torch.distributed import pipelining

    stages = 2 if dist.get_world_size() == 2 else 4
    shape = (stages, dist.get_world_size() // stages)
    mesh = dist.init_device_mesh(DEVICE, shape, mesh_dim_names=("pp", "dp"))
    index, parts = mesh["pp"].get_local_rank(), layers(stages)
    first, last = index == 0, index == stages - 1
    model = nn.Sequential(*parts[index + 1 - first : index + 2 + last]).to(DEVICE)
    device = next(model.parameters()).device
    stage = pipelining.PipelineStage(model, index, stages, device, group=mesh["pp"].get_group())
    schedule = pipelining.Schedule1F1B(stage, 4, loss_fn=loss_of)
    return model, lambda: schedule.step(*[tokens()] * first, target=tokens() if last else None)


class Experts(nn.Module):
    """Dropless, with one expert on each rank. On CPUs the router is rigged to be balanced."""

    def __init__(self):
        super().__init__()
        self.router, self.expert = nn.Linear(WIDTH, dist.get_world_size()), nn.Linear(WIDTH, WIDTH)

    def forward(self, x):
        from torch.distributed._functional_collectives import all_to_all_single_autograd

        x, experts, world = x.flatten(0, 1), dist.get_world_size(), dist.group.WORLD
        turns = (torch.arange(experts) - torch.arange(len(x))[:, None]) % experts
        weights, chosen = (self.router(x).softmax(-1) + 2 * turns.to(x.device)).topk(2)
        order = chosen.flatten().argsort()
        sent = chosen.flatten().bincount(minlength=experts)
        received = torch.empty_like(sent)
        dist.all_to_all_single(received, sent)
        sent, received = sent.tolist(), received.tolist()
        rows = self.expert(all_to_all_single_autograd(x[order // 2], received, sent, world))
        rows = all_to_all_single_autograd(rows, sent, received, world)
        rows = rows * weights.flatten()[order, None]
        return torch.zeros_like(x).index_add(0, order // 2, rows).view(BATCH, LENGTH, WIDTH)


def experts():
    embedding, head = layers(0)
    model = nn.Sequential(embedding, Experts(), head).to(DEVICE)
    return model, lambda: loss_of(model(tokens()), tokens()).backward()


def trainer(name):
    """Returns a function that takes one step."""
    model, forward_and_backward = globals()[name]()
    optimizer = torch.optim.AdamW(model.parameters(), foreach=name != "tensor_parallel")

    def step():
        forward_and_backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


if __name__ == "__main__":
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
    dist.init_process_group("nccl", device_id=device)
    step = trainer(sys.argv[1])
    for _ in range(1000):
        step()
