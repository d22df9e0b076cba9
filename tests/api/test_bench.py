"""`bench`, against closed forms. A byte takes 1 ns on each link."""

import pytest

RING = ("--cluster", "ring:4,bandwidth=1GB/s,latency=1us")


@pytest.mark.parametrize(
    "collective, steps, bus_factor",
    [("AllReduce", 6, 1.5), ("all-gather", 3, 0.75), ("reduce_scatter", 3, 0.75)],
)
def test_rows_are_those_of_nccl_tests(rankcast, collective, steps, bus_factor):
    sizes = ("-b", "4K", "-e", "100K", "-f", 4)
    rows = rankcast.json("bench", collective, *RING, *sizes, "--algorithm", "ring")["rows"]
    assert [row["bytes"] for row in rows] == [4096, 16384, 65536]
    for row in rows:
        ns = steps * (1000 + row["bytes"] / 4)
        assert row["time_us"] == pytest.approx(ns / 1000)
        assert row["algbw_gb_s"] == pytest.approx(row["bytes"] / ns)
        assert row["busbw_gb_s"] == pytest.approx(bus_factor * row["bytes"] / ns)
        assert row["algorithm"] == "ring"


def test_candidates_stand_side_by_side_with_a_winner(rankcast):
    words = ("bench", "all_gather", "--cluster", "ring:8", "-b", "1K", "-e", "1G", "-f", 1 << 20)
    words += ("--algorithm", "ring", "--algorithm", "direct")
    rows = rankcast.json(*words)["rows"]
    assert [row["candidate"] for row in rows if row["best"]] == ["direct", "ring"]
    lines = rankcast(*words).stdout.splitlines()
    assert [line.split()[-1] for line in lines[-3:]] == ["winner", "direct", "ring"]


def test_a_preset_grows_to_the_ranks(rankcast):
    assert rankcast.json("bench", "all_reduce")["rows"][0]["ranks"] == 8
    assert rankcast.json("bench", "all_reduce", "--ranks", 24)["rows"][0]["ranks"] == 24
    assert "4 GPUs" in rankcast("bench", "all_reduce", *RING, "--ranks", 5, status=2).stderr


def test_one_rank_and_no_bytes_give_finite_figures(rankcast):
    rows = rankcast.json("bench", "all_reduce", *RING, "--ranks", 1, "-b", 0, "-e", 2)["rows"]
    assert [(row["bytes"], row["busbw_gb_s"]) for row in rows] == [(0, 0), (1, 0), (2, 0)]
