"""Steps with one subject each: features.py NAME. Tests find lines by their closing comments."""

import os
import sys

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn

HALF = {"device": "cuda", "dtype": torch.bfloat16}


def shapes():
    from torch.nn.attention import SDPBackend, sdpa_kernel

    convolution = nn.Sequential(
        nn.Conv2d(8, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU()
    ).cuda()
    query = torch.randn(2, 4, 256, 64, **HALF, requires_grad=True)
    weights = torch.randn(4, 64, 32, **HALF)
    small = torch.empty(128, 64, device="cuda", dtype=torch.float8_e4m3fn)
    scale = torch.ones((), device="cuda")
    while True:
        convolution(torch.randn(2, 8, 32, 32).cuda()).sum().backward()
        for backend in ("CUDNN", "FLASH", "EFFICIENT"):
            with sdpa_kernel(getattr(SDPBackend, f"{backend}_ATTENTION")):
                F.scaled_dot_product_attention(query, query, query, is_causal=True).sum().backward()
        offsets = torch.tensor([16, 32, 48, 64], dtype=torch.int32, device="cuda")
        torch._grouped_mm(torch.empty(128, 64, **HALF), weights, offsets)
        torch._scaled_mm(small, small.t(), scale, scale, out_dtype=torch.bfloat16)
        with torch.inference_mode():
            F.linear(torch.empty(48, 40, **HALF), torch.empty(24, 40, **HALF))
        yield


def doubts():
    import triton

    @triton.jit
    def scan(values):
        pass

    @torch.library.custom_op("mine::declared", mutates_args=())
    def declared(x: torch.Tensor) -> torch.Tensor:
        return x.clone()

    @torch.library.custom_op("mine::plain", mutates_args=())
    def plain(x: torch.Tensor) -> torch.Tensor:
        return x @ x

    dist.init_process_group("nccl")
    side = dist.new_group(backend="gloo")
    names = [None, None]
    dist.all_gather_object(names, "mine", side)
    passed = [{"seed": 7} if dist.get_rank() == 0 else None]
    dist.broadcast_object_list(passed, 0)
    assert (names, passed) == (["mine", "mine"], [{"seed": 7}])
    x = torch.randn(64, 64, device="cuda")
    data = torch.utils.data.DataLoader(torch.arange(4000), 4, num_workers=1)
    for ids in data:
        ids = ids.cuda()
        assert len(ids[ids % 2 == 0]) == 2
        torch.fft.rfft(x)  # unknown
        scan[(1,)](x)  # triton
        plain(declared(x))
        if x.sum() > 0:  # branch
            print(x.mean().item())  # read
        torch.save(x, "weights.pt")  # save
        dist.all_reduce(x, async_op=True)  # forgotten
        yield


def compiled():
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    first, second = (torch.randn(512, 512, **HALF, requires_grad=True) for _ in range(2))
    fused = torch.compile(lambda a, b: ((a @ b).sin() * 2).cos())
    attend = torch.compile(flex_attention)
    query = torch.randn(1, 2, 512, 64, **HALF)
    mask = create_block_mask(lambda b, h, q, k: q >= k, None, None, 512, 512)

    @torch.compile  # routed
    def count_tokens(scores):
        chosen = scores.topk(2).indices.flatten()
        return (chosen[:, None] == torch.arange(512, device="cuda")).sum(0) + 1

    assert count_tokens(first.detach()).tolist() == [2 + 1] * 512
    while True:
        with torch.no_grad():
            fused(first, second)
            attend(query, query, query, block_mask=mask)
        yield


def graph():
    x = torch.randn(256, 256, **HALF)
    recorded = torch.cuda.CUDAGraph()
    with torch.cuda.graph(recorded):
        for _ in range(10):
            x = x @ x
    while True:
        recorded.replay()
        yield


def overfull():
    kept = [torch.empty(30 << 30, dtype=torch.uint8, device="cuda") for _ in range(3)]
    scaler, weight = torch.amp.GradScaler(), nn.Parameter(torch.ones(1024, device="cuda"))
    optimizer = torch.optim.SGD([weight])
    while kept:
        scaler.scale(weight.sum()).backward()
        scaler.step(optimizer)
        scaler.update()


def guessed_shape():
    x = torch.randn(64, 64, device="cuda")
    yield x[x[:, 0] > 0]  # mask


def symmetric():
    from torch.distributed import _symmetric_memory

    yield _symmetric_memory.empty(64, device="cuda")


torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
for _ in globals()[sys.argv[1]]():
    sys.modules["rankcast_capture"].step()
