"""Closed forms of the built-in algorithms, and the library's choices on presets."""

import pytest

# Each link takes 1 us, and carries 1000 bytes in 1 us.
LINKS = "bandwidth=1GB/s,latency=1us"


def bench(rankcast, collective, cluster, size, *flags):
    return rankcast.json("bench", collective, "--cluster", cluster, "-b", size, *flags)


def row(*arguments):
    return bench(*arguments)["rows"][0]


# A route through a switch has two links. Times are in us.
CLOSED_FORMS = [
    ("all_reduce", "ring:7", "ring", 70_000, 2 * 6 * (1 + 10)),
    ("all_reduce", "switch:8", "ring", 80_000, 2 * 7 * (2 + 10)),
    ("all_gather", "ring:5", "ring", 50_000, 4 * (1 + 10)),
    ("reduce_scatter", "ring:5", "ring", 50_000, 4 * (1 + 10)),
    ("alltoall", "ring:5", "ring", 50_000, 4 * 1 + (4 + 3 + 2 + 1) * 10),
    ("all_reduce", "ring:6", "multi-ring", 120_000, 2 * 5 * (1 + 10)),
    # Four tiles of 65.536 us follow each other over three hops.
    ("broadcast", "ring:4", "ring", 262_144, 3 * 1 + (4 + 2) * 65.536),
    ("reduce", "ring:4", "ring", 262_144, 3 * 1 + (4 + 2) * 65.536),
    ("all_reduce", "full:6", "direct", 60_000, 2 * (1 + 10)),
    ("alltoall", "switch:5", "direct", 50_000, 2 + 4 * 10),
    ("alltoall", "switch:5", "pairwise", 50_000, 4 * (2 + 10)),
    ("alltoall", "full:7", "pairwise:2", 70_000, 3 * (1 + 10)),
    ("gather", "switch:5", "direct", 50_000, 2 + 4 * 10),
    ("all_reduce", "switch:8", "halving-doubling", 80_000, 2 * (3 * 2 + 40 + 20 + 10)),
    ("all_gather", "switch:8", "halving-doubling", 80_000, 3 * 2 + 10 + 20 + 40),
    # The third member hands all to its mate and gets all back.
    ("all_reduce", "full:3", "halving-doubling", 80_000, 2 * (1 + 80) + 2 * (1 + 40)),
    ("scatter", "full:8", "halving-doubling", 80_000, 3 * 1 + 40 + 20 + 10),
    ("all_gather", "switch:7", "bruck", 70_000, 3 * 2 + 10 + 20 + 30),
    ("alltoall", "switch:8", "bruck", 80_000, 3 * (2 + 40)),
    # Each member is the top of one tree: a half goes up, and comes back.
    ("all_reduce", "full:2", "tree", 20_000, 2 * (1 + 10)),
    # A barrier, four sums or copies that share each link, and a barrier.
    ("reduce_scatter", "switch:4", "switch", 40_000, 2 + (2 + 4 * 10) + 2),
    (
        "all_reduce",
        "torus:4x3",
        "hierarchical:ring,ring",
        120_000,
        2 * (3 * (1 + 30) + 2 * (1 + 10)),
    ),
    ("all_reduce", "torus:4x3", "per-dimension:ring,ring", 120_000, 6 * (1 + 30) + 4 * (1 + 40)),
    # Four rings, two in each dimension, each start with a quarter of the buffer.
    ("all_reduce", "torus:4x4", "multi-ring", 640_000, 2 * (3 * (1 + 40) + 3 * (1 + 10))),
    ("sendrecv", "ring:5", "auto", 10_000, 1 + 10),
    ("barrier", "switch:7", "bruck", 0, 3 * 2),
    ("barrier", "ring:7", "ring", 0, 6 * 1),
]


@pytest.mark.parametrize(("collective", "shape", "algorithm", "size", "time_us"), CLOSED_FORMS)
def test_closed_form(rankcast, collective, shape, algorithm, size, time_us):
    for engine in ([], ["--engine", "reference"]):
        result = bench(
            rankcast, collective, f"{shape},{LINKS}", size, "--algorithm", algorithm, *engine
        )
        assert result["rows"][0]["time_us"] == pytest.approx(time_us, abs=1e-4)
        assert result["warnings"] == []


@pytest.mark.parametrize(
    "cluster",
    [
        "switch:12",
        "ring:9",
        "torus:4x4",
        "full:6",
        "fat-tree:32,gpus-per-node=4",
        "dragonfly:2x3x7",
    ],
)
@pytest.mark.parametrize("collective", ["all_reduce", "all_gather", "alltoall", "broadcast"])
def test_the_default_is_near_the_best_built_in(rankcast, collective, cluster):
    names = [
        "auto",
        "ring",
        "multi-ring",
        "direct",
        "halving-doubling",
        "bruck",
        "tree",
        "hierarchical",
    ]
    if cluster.startswith("dragonfly") and collective in ("all_reduce", "all_gather"):
        names.remove("direct")  # Where routes are drawn, the default fans out only level by level.
    flags = [word for name in names for word in ("--algorithm", name)]
    rows = bench(rankcast, collective, cluster, "4K", "-e", "256M", "-f", 256, *flags)["rows"]
    for size in {row["bytes"] for row in rows}:
        times = {row["candidate"]: row["time_us"] for row in rows if row["bytes"] == size}
        assert times["auto"] <= 1.35 * min(times.values()), (size, times)


@pytest.mark.parametrize("collective", ["all_reduce", "alltoall"])
def test_the_default_uses_all_global_links_of_a_dragonfly(rankcast, collective):
    flags = ("--algorithm", "auto", "--algorithm", "direct")
    default, direct = bench(rankcast, collective, "dragonfly:2x4x9", "256M", *flags)["rows"]
    assert default["time_us"] <= direct["time_us"]


@pytest.mark.parametrize(
    ("collective", "cluster", "size", "algorithm"),
    [
        # As NCCL 2.30 chooses on 8 H100s: LL up to 1 MiB, and then NVLS.
        ("all_reduce", "dgx-h100", "1M", "nccl:ring/ll"),
        ("all_reduce", "dgx-h100", "2M", "nccl:nvls"),
        ("all_gather", "dgx-h100", "1G", "nccl:ring/simple"),
        ("all_reduce", "dgx-a100", "1G", "nccl:ring/simple"),
        ("all_reduce", "dgx-a100:nodes=4", "1K", "nccl:tree/ll"),
        ("all_reduce", "dgx-h100:nodes=2", "1G", "nccl:nvls-tree"),
        ("all_gather", "dgx-h100:nodes=16,gpus-per-node=1,nics=1", "1K", "nccl:pat"),
        ("alltoall", "p5:nodes=2", "1M", "nccl:p2p"),
    ],
)
def test_presets_choose_as_nccl_does(rankcast, collective, cluster, size, algorithm):
    assert row(rankcast, collective, cluster, size)["algorithm"] == algorithm


@pytest.mark.parametrize(
    ("restriction", "algorithm"),
    [
        ("Ring", "nccl:ring/simple"),
        ("^NVLS,Tree/LL128", "nccl:ring/ll128"),
        ("ring;allreduce:tree/ll", "nccl:tree/ll"),
        ("ring;allgather:tree/^simple,ll128", "nccl:ring/ll"),
    ],
)
def test_the_library_can_be_restricted(rankcast, restriction, algorithm):
    flags = ("--algorithm", f"nccl:{restriction}")
    assert row(rankcast, "all_reduce", "dgx-h100", "1G", *flags)["algorithm"] == algorithm


def test_a_restriction_that_leaves_nothing_falls_back_to_the_ring(rankcast):
    result = bench(rankcast, "all_gather", "dgx-h100", "1G", "--algorithm", "nccl:tree")
    assert result["rows"][0]["algorithm"] == "nccl:ring/simple"
    assert "ring ran instead" in result["warnings"][0]


def test_a_plan_with_too_many_messages_is_refused_at_once(rankcast):
    flags = ("--cluster", "dragonfly:20000", "--algorithm", "pairwise")
    assert "not fit in memory" in rankcast("bench", "all_reduce", *flags, status=2).stderr


def test_a_misspelt_restriction_is_refused(rankcast):
    done = rankcast("bench", "all_reduce", "--algorithm", "nccl:ring/ll182", status=2)
    assert "ll182" in done.stderr
    assert "ll128" in done.stderr


@pytest.mark.parametrize(("collective", "nodes"), [("all_gather", 256), ("all_reduce", 64)])
def test_large_groups_keep_their_algorithm(rankcast, collective, nodes):
    fewer, more = (
        bench(rankcast, collective, f"dgx-h100:nodes={count}", "1G") for count in (nodes, nodes + 2)
    )
    assert fewer["warnings"] == more["warnings"] == []
    assert more["rows"][0]["time_us"] == pytest.approx(fewer["rows"][0]["time_us"], rel=0.05)


def test_a_tree_uses_every_rail_of_a_partly_filled_node(rankcast):
    # Between two nodes, each of four 50 GB/s rails carries a quarter of the buffer each way.
    flags = ("--ranks", 12, "--algorithm", "nccl:tree")
    wire_us = 2**30 / 4 / 50e3
    assert wire_us < row(rankcast, "all_reduce", "dgx-h100", "1G", *flags)["time_us"] < 2 * wire_us


def test_a_missing_gpu_does_not_speed_up_the_rings(rankcast):
    fewer, full = (row(rankcast, "all_gather", "dgx-h100", "1G", "--ranks", n) for n in (15, 16))
    assert fewer["busbw_gb_s"] < full["busbw_gb_s"]


def test_every_preset_stays_below_its_links(rankcast):
    # GB/s out of one GPU, from the data sheets.
    peaks = {"dgx-1": 150, "dgx-a100": 300, "aws-p4d": 300, "mi300x": 448, "dgx-h100": 450}
    peaks |= {"dgx-h200": 450, "aws-p5": 450, "dgx-b200": 900, "gb200-nvl72": 900}
    for preset, peak in peaks.items():
        assert 0.65 * peak < row(rankcast, "all_gather", preset, "16G")["busbw_gb_s"] < peak, preset
