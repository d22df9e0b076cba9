"""Writes an all-reduce for two DGX H100 nodes, proves it, times it, and saves it for MSCCL."""

import rankcast
from rankcast.lang import AllReduce, Buffer, MSCCLProgram, chunk, fully_connected

NODES, GPUS = 2, 8
RANKS = NODES * GPUS


def all_reduce_chunk(index: int) -> None:
    """Sums it round each node, then along its own rail between the nodes, and sends it back."""
    rail = index % GPUS
    laps = [[node * GPUS + (rail + 1 + hop) % GPUS for hop in range(GPUS)] for node in range(NODES)]
    node_sums = []
    for lap in laps:
        total = chunk(lap[0], Buffer.input, index)
        for rank in lap[1:]:
            total = chunk(rank, Buffer.input, index).reduce(total, ch=0)
        node_sums.append(total)
    total = node_sums[0]
    for node_sum in node_sums[1:]:
        total = node_sum.reduce(total, ch=1)
    for node_sum, lap in zip(node_sums, laps, strict=True):
        result = total.copy(node_sum.rank, ch=1)
        for rank in lap[:-1]:
            result = result.copy(rank, ch=0)


collective = AllReduce(RANKS, GPUS, inplace=True)
with MSCCLProgram("two_level", fully_connected(RANKS), collective, instances=4) as program:
    for index in range(GPUS):
        all_reduce_chunk(index)

plan = program.plan()
print(
    rankcast.bench(
        "all_reduce",
        "dgx-h100",
        ranks=RANKS,
        plans=plan,
        algorithms="auto",
        step_factor=16,
        min_bytes="1M",
        max_bytes="256M",
    )
)
plan.save("two_level.xml", target="msccl")
