"""Kineto profiles, written by hand. Times are microseconds."""

import gzip
import json

import pytest
from support.profiles import (
    COMPUTE,
    LINKS,
    NETWORK,
    Profile,
    arguments,
    finishes,
    forecast,
    mentions,
)


@pytest.fixture
def run(rankcast):
    return lambda profiles, *flags: forecast(rankcast, profiles, *flags)


def slowed(run, profiles, factor):
    return run(profiles, "--replay", "--comm-scale", factor)["finish_ns"] / 1000


def test_keeps_start_offsets_and_the_hosts_gaps(run):
    early, late = Profile(0), Profile(1, start=300)
    early.kernel(100, 110, 150)
    early.kernel(400, 405, 425)
    late.kernel(350, 360, 460)
    result = run([early, late], "--replay")
    assert finishes(result) == [425, 460]
    assert [rank["compute_ns"] for rank in result["ranks"]] == [60_000, 100_000]
    assert finishes(run([early, late], "--compute-scale", 2)) == [445, 560]
    assert result["warnings"] == []


def all_reduce_between_kernels(named):
    """Rank 1 arrives at 300, so the all-reduce itself takes 100."""
    profiles = []
    for rank, arrival in enumerate([100, 300]):
        profile = Profile(rank)
        profile.kernel(0, 0, arrival)
        if named:
            profile.wait(10, NETWORK, on=COMPUTE)
        profile.collective(20, arrival, 400, size=50_000)
        if named:
            profile.wait(30, COMPUTE, on=NETWORK)
        profile.kernel(40, 400, 450)
        profiles.append(profile)
    return profiles


@pytest.mark.parametrize("named", [True, False])
def test_compute_waits_for_a_collective(run, named):
    profiles = all_reduce_between_kernels(named)
    assert [slowed(run, profiles, factor) for factor in (0, 1, 3)] == [350, 450, 650]
    # A ring of two sends half the buffer twice.
    result = run(profiles, "--cluster", f"full:2,{LINKS}", "--algorithm", "ring")
    assert finishes(result) == [400, 400]
    assert mentions(result, "inferred from timestamps") != named


@pytest.mark.parametrize(("waits", "expected"), [("named", 1060), ("call", 1060), ("no", 1010)])
def test_a_wait_that_did_not_hold_anything_up_still_counts(run, waits, expected):
    profiles = [Profile(0), Profile(1)]
    for profile in profiles:
        profile.collective(10, 10, 110)
        if waits == "named":
            profile.wait(200, COMPUTE, on=NETWORK)
        elif waits == "call":
            profile.call("cudaStreamWaitEvent", 200)
        profile.kernel(300, 300, 350)
    assert slowed(run, profiles, 1) == 350
    assert slowed(run, profiles, 10) == expected


def test_a_named_wait_passes_through_an_idle_stream(run):
    profiles = [Profile(0), Profile(1)]
    for profile in profiles:
        profile.collective(10, 10, 110)
        profile.wait(200, 30, on=NETWORK)
        profile.wait(210, COMPUTE, on=30)
        profile.kernel(300, 300, 350)
    assert slowed(run, profiles, 10) == 1060


@pytest.mark.parametrize(
    "call",
    ["cudaDeviceSynchronize", "cudaStreamSynchronize", "hipEventSynchronize", "cuLaunchKernel"],
)
def test_time_that_the_host_spent_blocked_is_not_host_work(run, call):
    profiles = [Profile(0), Profile(1)]
    for profile in profiles:
        profile.collective(10, 10, 1010)
        profile.call(call, 20, 995)
        profile.kernel(1100, 1100, 1150)
    assert [slowed(run, profiles, factor) for factor in (0.5, 1, 2)] == [650, 1150, 2150]


def test_the_backward_thread_follows_the_main_one(run):
    profile = Profile(0, world=1)
    profile.kernel(0, 0, 500)
    profile.call("cudaDeviceSynchronize", 10, 490)
    profile.kernel(600, 600, 610, stream=8, thread=2)
    assert finishes(run([profile], "--compute-scale", 2)) == [1120]


def test_old_profiles_take_kind_and_size_from_host_operators(run):
    profiles = [Profile(0), Profile(1)]
    for profile in profiles:
        profile.old_collective(10, 10, 60, "_all_gather_base")
    result = run(profiles, "--cluster", f"full:2,{LINKS}", "--algorithm", "ring")
    assert finishes(result) == [11, 11]
    assert [(plan["collective"], plan["ranks"]) for plan in result["plans"]] == [("all_gather", 2)]
    assert mentions(result, "name no process groups")


@pytest.mark.parametrize("size", [2, None])
def test_unnamed_groups_are_told_apart_by_time(run, size):
    profiles = [Profile(rank, world=4) for rank in range(4)]
    for rank, profile in enumerate(profiles):
        first, second = 100 + 200 * (rank // 2), 1000 + 200 * (rank % 2)
        profile.old_collective(first, first, first + 50, group=size)
        profile.old_collective(second, second, second + 50, "_all_gather_base", 21, size)
    result = run(profiles, "--cluster", f"full:4,{LINKS}", "--algorithm", "ring")
    assert finishes(result) == [1001, 1201, 1001, 1201]
    assert {plan["ranks"] for plan in result["plans"]} == {2}


@pytest.mark.parametrize("source", ["kernel", "host trace"])
def test_uneven_all_to_all(run, tmp_path, source):
    profiles = [Profile(0), Profile(1)]
    for profile, splits in zip(profiles, [[1, 9], [2, 8]], strict=True):
        if source == "kernel":
            profile.collective(10, 10, 60, "all_to_allv", **{"In split size": str(splits)})
            continue
        profile.old_collective(10, 10, 60, "all_to_all")
        inputs = [[1, 1, 0, 250, 4, "cuda:0"], 5, 99, 0, "all_to_allv", splits, []]
        node = {"name": "record_param_comms", "id": 1, "inputs": inputs, "input_types": ["Tensor"]}
        (tmp_path / f"host.{profile.rank}.json").write_text(json.dumps({"nodes": [node]}))
    # Rank 0 sends nine tenths of 1,000 bytes.
    assert run(profiles, "--cluster", f"full:2,{LINKS}")["finish_ns"] == 10_900


def test_a_receive_waits_for_a_slower_sender(run, rankcast):
    sender, receiver = Profile(0), Profile(1)
    sender.kernel(0, 0, 200)
    sender.collective(10, 200, 230, "send", 8000, **{"Dst Rank": 1})
    receiver.collective(10, 10, 230, "recv", 8000, **{"Src Rank": 0})
    receiver.kernel(20, 230, 330)
    assert finishes(run([sender, receiver], "--replay")) == [230, 330]
    assert finishes(run([sender, receiver], "--replay", "--compute-scale", 2)) == [430, 630]
    assert finishes(run([sender, receiver], "--cluster", f"full:2,{LINKS}")) == [208, 308]
    for copy in ("copy.json", "copy.et"):
        rankcast("convert", "kineto", copy)
        result = rankcast.json("run", copy, "--replay", "--compute-scale", 2)
        assert finishes(result) == [430, 630]
        assert result["warnings"] == rankcast.json("run", "kineto", "--replay")["warnings"]


def test_a_batch_of_sends_and_receives_runs_side_by_side(run):
    profiles = [Profile(rank, world=3) for rank in range(3)]
    for rank, profile in enumerate(profiles):
        for time, name, peer in [(10, "recv", "Src Rank"), (20, "send", "Dst Rank")]:
            args = arguments(name, 8000, (0, 1, 2)) | {
                peer: (rank + (1 if name == "send" else 2)) % 3
            }
            profile.add("cpu_op", "record_param_comms", time, 5, **args)
        profile.add("user_annotation", "nccl:coalesced", 29, 2)
        profile.kernel(30, 30, 90, "ncclDevKernel_SendRecv(void*)", NETWORK)
    assert finishes(run(profiles, "--cluster", f"full:3,{LINKS}")) == [38, 38, 38]


def test_clocks_that_differ_are_aligned(run):
    profiles = [Profile(0), Profile(1, clock=5_000_000)]
    for profile in profiles:
        profile.collective(10, 10, 110)
    result = run(profiles, "--replay")
    assert finishes(result) == [110, 110]
    assert mentions(result, "by up to 5 s")


def test_one_rank_stands_for_all(run):
    profile = Profile(0, world=8)
    profile.collective(10, 10, 110, ranks=(0, 1))
    profile.collective(200, 200, 300, "_reduce_scatter_base", ranks=(0, 2, 4, 6))
    result = run([profile], "--ranks", 16)
    groups = {plan["collective"]: plan["ranks"] for plan in result["plans"]}
    assert groups == {"all_reduce": 2, "reduce_scatter": 8}

    alone = run([profile])
    assert finishes(alone) == [300]
    assert mentions(alone, "only 1 of the job's 8 ranks")
    assert mentions(alone, "recorded time is kept")


def test_files_are_ordered_by_the_rank_within_them(rankcast, tmp_path):
    for name, rank in [("a", 1), ("b", 0)]:
        profile = Profile(rank)
        profile.kernel(0, 0, 100 + rank)
        content = gzip.compress(b"\xef\xbb\xbf" + profile.text().encode())
        (tmp_path / f"{name}.1700.pt.trace.json.gz").write_bytes(content)
    assert finishes(rankcast.json("run", ".")) == [100, 101]


def test_reads_the_invalid_json_that_the_profiler_writes(rankcast, tmp_path):
    profile = Profile(0, world=1)
    profile.kernel(0, 0, 100, name="NAME", bandwidth="RATE")
    content = profile.text().encode().replace(b'"RATE"', b"inf").replace(b"NAME", b"a\tb\xff")
    (tmp_path / "kineto.0.json").write_bytes(content)
    assert finishes(rankcast.json("run", ".")) == [100]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-20], "kineto.0.json:1:"),
        (lambda text: text.replace('"kernel"', '"cpu_op"'), "holds no GPU kernel"),
        (lambda text: text.replace('"dur": 100,', '"dur": "soon",'), "traceEvents[2]"),
        (lambda text: text.replace('"rank": 0', '"rank": 2'), "rank 2 does not fit"),
    ],
)
def test_explains_a_bad_profile(rankcast, tmp_path, damage, message):
    profile = Profile(0)
    profile.kernel(0, 0, 100)
    (tmp_path / "kineto.0.json").write_text(damage(profile.text()))
    error = rankcast("run", ".", status=2).stderr
    assert "kineto.0.json" in error and message in error


def test_ranks_that_ran_different_collectives_are_refused(rankcast, tmp_path):
    for rank in range(2):
        profile = Profile(rank)
        for call in range(rank + 1):
            profile.collective(100 * call, 100 * call, 100 * call + 50)
        (tmp_path / f"kineto.{rank}.json").write_text(profile.text())
    assert "from 0" in rankcast("run", ".", status=1).stderr


def test_files_that_are_read_side_by_side_keep_their_order(run, rankcast, tmp_path):
    profiles = [Profile(rank, world=9) for rank in range(9)]
    for profile in profiles:
        profile.kernel(100, 110, 150 + profile.rank)
    assert finishes(run(profiles)) == [150 + rank for rank in range(9)]
    for rank in (5, 6):
        (tmp_path / f"kineto.{rank}.json").write_text(profiles[rank].text()[:-20])
    assert "kineto.5.json" in rankcast("run", ".", status=2).stderr
