"""Real profiles and text workloads."""

import pytest

MEASURED_MS = {"raw_megatron_tp8": 633.7, "raw_dlrm_8rank": 20.8}


@pytest.mark.parametrize("case", MEASURED_MS)
def test_a_replay_matches_the_measured_span(rankcast, corpus, case):
    folder = corpus / "data/traces" / case
    replayed = rankcast.json("run", folder, "--replay")
    assert replayed["finish_ns"] / 1e6 == pytest.approx(MEASURED_MS[case], rel=0.01)
    assert any("inferred from timestamps" in warning for warning in replayed["warnings"])

    slowed = rankcast.json("run", folder, "--replay", "--comm-scale", 100)
    assert slowed["finish_ns"] > 1.5 * replayed["finish_ns"]
    simulated = rankcast.json("run", folder, "--cluster", "ring:8,bandwidth=100MB/s")
    assert simulated["finish_ns"] > 1.5 * replayed["finish_ns"]
    assert {plan["ranks"] for plan in simulated["plans"]} == {8}


def test_text_workloads_run(rankcast, corpus):
    paths = sorted((corpus / "data/traces").glob("text_*/*.txt"))
    assert paths
    for path in paths:
        if path.name.startswith("L65B-M1-C05"):
            assert "839 rows and has 33" in rankcast("run", path, "--ranks", 16, status=2).stderr
        else:
            ranks = 384 if path.name == "workload_analytical.txt" else 16
            assert rankcast.json("run", path, "--ranks", ranks)["finish_ns"] > 0


def switch(ranks):
    return ("--cluster", f"switch:{ranks},bandwidth=1GB/s,latency=0ns")


@pytest.mark.parametrize(
    ("workload", "flags", "microseconds"),
    [
        ("comm-kernel-as-compute/step", ("--replay", "--comm-scale", 2), 700),
        ("nccl-kernel-as-compute/w", switch(2), 67_108.864),
        ("alltoall-splits-cut/step", switch(31), 400),
        ("profile-windows-differ/step", ("--replay",), 700),
        ("rank-file-names/step", switch(2), 1100),
        ("same-stream-overlap/step", ("--replay",), 650),
        ("send-peer-global/step", switch(4), 1100),
        ("zero-timestamp/step", ("--replay",), 200),
        ("aicb-inference-header/w.txt", switch(2), 1100),
        ("aicb-micro-all-gather/w.txt", ("--ranks", 8, *switch(8)), 7000),
    ],
)
def test_inputs_from_bug_reports(rankcast, corpus, workload, flags, microseconds):
    result = rankcast.json("run", corpus / "data/faults" / workload, *flags)
    assert result["finish_ns"] / 1e3 == pytest.approx(microseconds)


def test_a_tensor_parallel_profile_moves_and_keeps_its_groups(rankcast, corpus):
    path = corpus / "data/traces/raw_megatron_tp8/kineto.0.json.gz"
    result = rankcast.json("run", path, "--ranks", 16, "--cluster", "dgx-b200")
    assert {plan["ranks"] for plan in result["plans"]} == {8}
    assert result["kernel_scales"]["product"] < result["kernel_scales"]["memory"] < 1
