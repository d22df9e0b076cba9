"""The library's algorithms as plans on the presets: their channels, rails and exports."""

import itertools

import pytest
from support.plans import time_us

GIB = 2**30


def row(rankcast, collective, cluster, size, *flags):
    result = rankcast.json("bench", collective, "--cluster", cluster, "-b", size, *flags)
    assert result["warnings"] == []
    return result["rows"][0]


@pytest.mark.parametrize(
    ("algorithm", "collective", "cluster", "size", "out"),
    [
        ("nccl:ring", "all_reduce", "dgx-h100", "32K", "p.xml"),
        ("nccl:ring", "all_gather", "mi300x", "256M", "p.xml"),
        ("nccl:ring", "reduce_scatter", "dgx-a100:nodes=3", "6M", "p.et"),
        ("nccl:ring", "broadcast", "dgx-h100:nodes=2", "256M", "p.xml"),
        ("nccl:tree", "all_reduce", "dgx-h100:nodes=2", "16M", "p.xml"),
        ("nccl:tree", "all_reduce", "dgx-a100:nodes=3", "256M", "p.et"),
        ("nccl:pat", "all_gather", "dgx-h100:nodes=6,gpus-per-node=1", "6M", "p.xml"),
        ("nccl:nvls", "all_gather", "dgx-b200", "64M", "p.json"),
        ("nccl", "alltoall", "dgx-h100:nodes=2", "4M", "p.xml"),
        ("nccl", "sendrecv", "dgx-h100", "64M", "p.xml"),
    ],
)
def test_an_export_takes_the_same_time(rankcast, algorithm, collective, cluster, size, out):
    flags = ["--collective", collective, "--cluster", cluster, "--size", size]
    rankcast("plan", "convert", algorithm, out, *flags)
    own = time_us(rankcast, collective, cluster, size, "--algorithm", algorithm)
    assert time_us(rankcast, collective, cluster, size, "--plan", out) == pytest.approx(
        own, rel=0.02
    )


@pytest.mark.parametrize(
    ("cluster", "blocks"),
    [
        ("dgx-h100", 24),
        ("dgx-h100:channels=5", 5),
        *((f"dgx-h100:nodes=2,nics={nics}", n) for nics, n in [(1, 4), (2, 8), (4, 16), (8, 16)]),
    ],
)
def test_a_ring_has_nccls_channels(rankcast, tmp_path, cluster, blocks):
    flags = ["--collective", "all_reduce", "--cluster", cluster, "--size", "1G"]
    rankcast("plan", "convert", "nccl:ring", "p.xml", *flags)
    assert (tmp_path / "p.xml").read_text().split("</gpu>")[0].count("<tb ") == blocks


def test_with_pxn_an_exchange_stays_below_the_spine(rankcast):
    full, thin, off = (
        row(rankcast, "alltoall", f"dgx-h100:nodes=8{options}", "256M")["time_us"]
        for options in ("", ",oversubscription=4", ",oversubscription=4,pxn=false")
    )
    assert thin == full
    # 49 of a rank's 63 messages change rail, on a quarter of 400 Gb/s.
    assert off == pytest.approx(2**28 * 49 / 64 / 12.5e3, rel=0.05)


@pytest.mark.parametrize("nodes", [2, 4])
def test_a_lone_gpu_takes_one_nic_along_and_fills_it(rankcast, nodes):
    one = row(rankcast, "all_gather", f"dgx-h100:nodes={nodes},gpus-per-node=1", "1G")
    assert one["busbw_gb_s"] == pytest.approx(50, rel=0.05)


@pytest.mark.parametrize("ranks", [3, 4, 5, 6, 7, 8])
def test_rings_use_every_link_of_a_mesh(rankcast, ranks):
    result = row(rankcast, "all_reduce", "mi300x", "1G", "--ranks", ranks)
    assert result["busbw_gb_s"] == pytest.approx((ranks - 1) * 46.3, rel=0.05)


def test_a_broadcast_uses_every_link_of_meshes(rankcast):
    assert 1 < row(rankcast, "broadcast", "mi300x:nodes=2", "1G")["time_us"] / (GIB / 324e3) < 1.25


@pytest.mark.parametrize(
    ("cluster", "ranks", "full", "most"),
    [
        # The smallest node keeps 7 of 8 NICs, or 6 of 7 links and 7 of 8 NICs.
        ("dgx-h100", 135, 136, 1.2),
        ("mi300x", 15, 16, 1.4),
        ("gb200-nvl72", 128, 144, 1.05),
    ],
)
def test_all_nodes_follow_the_smallest(rankcast, cluster, ranks, full, most):
    fewer, whole = (row(rankcast, "all_reduce", cluster, "1G", "--ranks", n) for n in (ranks, full))
    assert 0.95 < fewer["time_us"] / whole["time_us"] < most


def test_a_long_chain_passes_flagged_data_on_early(rankcast):
    def time(ranks, size):
        return row(rankcast, "broadcast", "dgx-h100", size, "--ranks", ranks)["time_us"]

    assert time(512, "1G") < 2 * (time(512, "64K") + time(16, "1G"))


def test_a_block_serves_its_many_peers_in_turns(rankcast):
    # 256 MiB through a NIC of 50 GB/s.
    for ranks in (2048, 2056):
        time = row(rankcast, "alltoall", "dgx-h100", "256M", "--ranks", ranks)["time_us"]
        assert time == pytest.approx(2**28 / 50e3, rel=0.2)


def test_a_faster_network_is_not_much_slower(rankcast):
    times = [
        row(rankcast, "all_gather", f"dgx-h100:nodes=2,bandwidth={speed}Gb/s", "1M")["time_us"]
        for speed in (25, 50, 100, 200, 400)
    ]
    # NCCL changes from LL to LL128 on the fastest, a little too early.
    assert all(faster < 1.4 * slower for slower, faster in itertools.pairwise(times))


def test_a_larger_call_is_not_much_quicker(rankcast):
    for collective, cluster, ranks in [("all_reduce", "dgx-h100", 15), ("all_gather", "dgx-1", 16)]:
        flags = ["--cluster", cluster, "--ranks", ranks, "-b", "64K", "-e", "16M"]
        times = [one["time_us"] for one in rankcast.json("bench", collective, *flags)["rows"]]
        assert all(larger > 0.85 * smaller for smaller, larger in itertools.pairwise(times))


@pytest.mark.parametrize(
    ("nodes", "size", "algorithm"), [(4, "1G", "ring/simple"), (16, "16M", "nvls-tree")]
)
def test_the_choice_across_nodes_is_that_of_nccls_own_code(rankcast, nodes, size, algorithm):
    chosen = row(rankcast, "all_reduce", f"dgx-h100:nodes={nodes}", size)["algorithm"]
    assert chosen == f"nccl:{algorithm}"


def test_a_built_in_algorithm_takes_more_blocks_for_larger_calls(rankcast, tmp_path):
    def exported(size):
        flags = ["--collective", "all_reduce", "--size", size, "--target", "rccl"]
        rankcast("plan", "convert", "ring", "p.xml", *flags)
        return (tmp_path / "p.xml").read_text().split("</gpu>")[0]

    small, large = exported("1K"), exported("1G")
    assert 'proto="LL"' in small
    assert 'proto="Simple"' in large
    assert small.count("<tb ") < 4 < 16 < large.count("<tb ")


@pytest.mark.parametrize("nodes", [2, 8, 32])
def test_rccl_leaves_ll_without_a_jump(rankcast, nodes):
    command = [
        "bench",
        "all_gather",
        "--cluster",
        f"mi300x:nodes={nodes}",
        "-b",
        "1M",
        "-e",
        "256M",
    ]
    times = [row["time_us"] for row in rankcast.json(*command)["rows"]]
    assert all(0.95 < later / time < 2.1 for time, later in itertools.pairwise(times))
