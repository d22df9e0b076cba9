"""A small change to a cluster or a message changes a forecast only a little."""

import random

import pytest
from cliffs import Prober, all_probes

SAMPLE = random.Random(0).sample([p for p in all_probes(most_ranks=300) if p.ranks >= 8], 40)


def time_us(rankcast, collective, cluster, ranks, size):
    flags = ("--cluster", cluster, "--ranks", ranks, "-b", size)
    return rankcast.json("bench", collective, *flags)["rows"][0]["time_us"]


@pytest.mark.parametrize("probe", SAMPLE, ids=str)
def test_a_sample_of_the_sweep_finds_no_cliff_without_a_cause(rankcast, probe):
    cliffs = Prober(rankcast.path, factor=16).cliffs(probe)
    assert [str(cliff) for cliff in cliffs if not cliff.cause] == []


@pytest.mark.parametrize(
    ("collective", "shape", "ranks", "size"),
    [
        ("all_reduce", "switch", 64, "1K"),
        ("all_reduce", "fat-tree", 4096, "1K"),
        ("all_gather", "ring", 32, "1K"),
        ("all_gather", "full", 1024, "64M"),
        ("alltoall", "switch", 2048, "256M"),
        ("alltoall", "fat-tree", 16383, "256M"),
        ("broadcast", "switch", 24, "256M"),
        ("broadcast", "switch", 4096, "1G"),
        ("broadcast", "fat-tree", 512, "1K"),
    ],
)
def test_one_more_gpu_changes_little(rankcast, collective, shape, ranks, size):
    before, after = (
        time_us(rankcast, collective, f"{shape}:{n}", n, size) for n in (ranks, ranks + 1)
    )
    assert after == pytest.approx(before, rel=0.3)


def test_an_all_to_all_on_a_dragonfly_uses_all_global_links(rankcast):
    """256 MiB need 5.4 ms to leave a GPU, and the links between routers are a little busier."""
    for groups in (8, 9):
        assert (
            5350
            < time_us(rankcast, "alltoall", f"dragonfly:4x8x{groups}", 32 * groups, "256M")
            < 8100
        )


def test_a_long_chain_is_pipelined(rankcast):
    """1 GiB takes 21,475 us on a link, and each of 2,046 more hops 1 us and a tile of 1.31 us."""
    flags = ("--cluster", "switch:2048", "--algorithm", "ring", "-b", "1G")
    row = rankcast.json("bench", "broadcast", *flags)["rows"][0]
    assert row["time_us"] == pytest.approx(21475 + 2047 + 2046 * 1.31, rel=1e-3)


@pytest.mark.parametrize(
    ("collective", "ranks", "size"),
    [("alltoall", 128, "1M"), ("alltoall", 2048, "256M"), ("broadcast", 2048, "1G")],
)
def test_one_more_node_of_a_preset_changes_little(rankcast, collective, ranks, size):
    before, after = (time_us(rankcast, collective, "dgx-h100", n, size) for n in (ranks, ranks + 8))
    assert after == pytest.approx(before, rel=0.1)
