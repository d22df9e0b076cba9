"""A transformer of 1.3 billion parameters, trained with FSDP. On GPUs, torchrun starts it."""

import os
from functools import partial

import torch
from torch import nn
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

WORDS, WIDTH, LAYERS, BATCH, LENGTH = 32000, 2048, 24, 4, 2048

torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
torch.distributed.init_process_group("nccl")

with torch.device("cuda"):
    blocks = [
        nn.TransformerEncoderLayer(WIDTH, 16, 4 * WIDTH, 0, "gelu", batch_first=True)
        for _ in range(LAYERS)
    ]
    model = nn.Sequential(nn.Embedding(WORDS, WIDTH), *blocks, nn.Linear(WIDTH, WORDS))
    mask = nn.Transformer.generate_square_subsequent_mask(LENGTH)

for block in blocks:
    block.forward = partial(block.forward, src_mask=mask, is_causal=True)
for part in [*blocks, model]:
    fully_shard(part, mp_policy=MixedPrecisionPolicy(param_dtype=torch.bfloat16))
optimizer = torch.optim.AdamW(model.parameters(), fused=True)

for _ in range(10_000):
    tokens = torch.randint(WORDS, (BATCH, LENGTH + 1)).cuda()
    scores = model(tokens[:, :-1]).flatten(0, 1)
    nn.functional.cross_entropy(scores, tokens[:, 1:].flatten()).backward()
    optimizer.step()
    optimizer.zero_grad()
