"""`run`, on steps whose times are derived by hand. A byte takes 1 ns on each link."""

import json
import os
import pty
import subprocess

import pytest
from support.workloads import collective, compute, message, write_workload

RING = ("--cluster", "ring:4,bandwidth=1GB/s,latency=1us", "--algorithm", "ring")
SWITCH = ("--cluster", "switch:4,bandwidth=1GB/s,latency=0")
# A ring all-reduce of 4,000 bytes has 6 steps, each of 1,000 bytes and 1 us of latency.
ALL_REDUCE_NS = 12_000


@pytest.fixture
def step(tmp_path):
    """Rank 2 computes 3 us longer; then an all-reduce overlaps 2 us of compute."""
    nodes = [
        compute(0, [5000, 5000, 8000, 5000]),
        collective(1, "all_reduce", 4000, 0, CommTime=7000),
        compute(2, 2000, 0),
    ]
    return write_workload(tmp_path, 4, nodes)


@pytest.mark.parametrize("how", ["", "--engine reference", "--disable-fast-paths all"])
def test_each_rank_accounts_for_its_time(rankcast, step, how):
    result = rankcast.json("run", step, *RING, *how.split())
    assert (result["format"], result["warnings"]) == (1, [])
    assert result["finish_ns"] == 8000 + ALL_REDUCE_NS
    keys = ["compute_ns", "exposed_comm_ns", "other_ns", "waiting_ns", "hidden_comm_ns"]
    assert [result["ranks"][0][key] for key in keys] == [7000, 13_000, 0, 1000, 0]
    assert [result["ranks"][2][key] for key in keys] == [10_000, 10_000, 0, 0, 2000]


def test_the_summary_has_units_and_the_file_has_the_json(rankcast, step, tmp_path):
    text = rankcast("run", step, *RING, "--json", "result.json").stdout
    assert "Step time  20 us" in text
    assert "Where the step goes" in text
    assert json.loads((tmp_path / "result.json").read_text())["finish_ns"] == 20_000


def test_scales_and_replay(rankcast, step):
    def finish(*flags):
        return rankcast.json("run", step, *RING, *flags)["finish_ns"]

    assert finish("--compute-scale", 0.5) == 4000 + ALL_REDUCE_NS
    assert finish("--replay") == 8000 + 7000
    assert finish("--replay", "--comm-scale", 2) == 8000 + 14_000
    assert "no effect" in rankcast("run", step, *RING, "--comm-scale", 2).stderr


def test_a_slow_rank_delays_the_others(rankcast, step):
    cluster = f"{{base: '{RING[1]}', overrides: [{{ranks: 1, speed: 0.5}}]}}"
    result = rankcast.json("run", step, "--cluster", cluster, *RING[2:])
    assert result["finish_ns"] == 10_000 + ALL_REDUCE_NS


@pytest.mark.parametrize("model, ns", [("flow", 2000), ("ideal", 1000), ("store-forward", 3000)])
def test_network_models_differ_on_an_incast(rankcast, tmp_path, model, ns):
    nodes = [message(sender, "Send", sender, 0, 1000) for sender in (1, 2)]
    nodes += [message(10 + sender, "Receive", 0, sender, 1000) for sender in (1, 2)]
    path = write_workload(tmp_path, 3, nodes)
    assert rankcast.json("run", path, *SWITCH, "--network-model", model)["finish_ns"] == ns


def test_counters_show_the_fast_paths_at_work(rankcast, tmp_path):
    nodes = [collective(i, "all_reduce", 4000, *range(i)) for i in range(5)]
    path = write_workload(tmp_path, 4, nodes)
    fast = rankcast.json("run", path, *RING)
    plain = rankcast.json("run", path, *RING, "--disable-fast-paths", "reuse-collectives,run-ahead")
    assert fast["finish_ns"] == plain["finish_ns"] == 5 * ALL_REDUCE_NS
    assert fast["counters"]["reused_collectives"] >= 4
    assert plain["counters"]["reused_collectives"] == 0


def test_a_deadlock_says_who_waits_and_leaves_no_result(rankcast, tmp_path):
    nodes = [message(rank, "Receive", rank, 1 - rank, 8) for rank in (0, 1)]
    nodes += [message(2 + rank, "Send", rank, 1 - rank, 8, rank) for rank in (0, 1)]
    path = write_workload(tmp_path, 2, nodes)
    done = rankcast("run", path, "--json", "result.json", status=1)
    assert all(words in done.stderr for words in ("deadlock", "rank 0", "rank 1"))
    assert done.stdout == ""
    assert os.listdir(tmp_path) == [path.name]


def test_a_run_that_cannot_fit_in_memory_is_refused_at_once(rankcast, tmp_path):
    path = write_workload(tmp_path, 1 << 18, [collective(0, "alltoall", 1 << 30)])
    error = rankcast("run", path, "--cluster", f"fat-tree:{1 << 18},routing=ecmp", status=2).stderr
    assert "of memory, and this machine has" in error


def test_a_long_run_says_so_before_it_starts(rankcast, tmp_path):
    nodes = [compute(i, 1) for i in range(3000)]
    command = [rankcast.path, "run", write_workload(tmp_path, 8192, nodes), "--engine", "reference"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        line = process.stderr.readline()
        process.kill()
    assert line.startswith("note: this run has 24,576,000 nodes")


def test_a_terminal_gets_a_progress_line(rankcast):
    """The sizes take far longer than the test waits: it ends at the first line."""
    ours, theirs = pty.openpty()
    words = "bench all_reduce --cluster ring:64 -b 1M -e 1G -f 1.001 --engine reference"
    with subprocess.Popen([rankcast.path, *words.split()], stderr=theirs) as process:
        os.close(theirs)
        try:
            assert b"%" in os.read(ours, 1000)
        finally:
            process.kill()
            os.close(ours)
