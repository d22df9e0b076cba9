"""Public plans, against the verdicts of an independent checker."""

import csv
import json
import subprocess
import sys

import pytest
from support.plans import ring_xml, time_us

# The index sampled 12 schedules at one size. This plan has no back-pressure on reused scratch.
UNSAFE_WHEN_LARGE = "mscclpp-json/dsl_single_allreduce_pipeline.json"


@pytest.fixture(scope="module")
def index(corpus):
    folder = corpus / "data/plans"
    with (folder / "index.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return [
        row | {"path": folder / row["file"]}
        for row in rows
        if row["file"].endswith((".xml", ".0.et")) or row["file"].startswith("mscclpp")
    ]


def kinds_in(verdict):
    if "schedules" in verdict:
        return {"deadlock"} if "deadlock" in verdict else {"race"}
    return set(verdict.split(":")[0].removeprefix("FAIL ").split(","))


def check_xml(corpus, path, *flags):
    command = [sys.executable, corpus / "tools/check_xml.py", path, *flags]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def test_every_verdict_agrees_with_the_index(rankcast, index):
    assert len(index) > 150
    for row in index:
        flags = row["checker_args"].replace("--coll", "--collective").split()
        done = rankcast("plan", "check", row["path"], *flags, "--json", "-", status=None)
        verdict = row["verdict"]
        if verdict.startswith("UNREADABLE"):
            assert done.returncode == 2, row["file"]
            continue
        result = json.loads(done.stdout)
        warnings = "\n".join(result["warnings"])
        expected = kinds_in(verdict) if verdict.startswith("FAIL") else set()
        hangs_when_large = "fifo-deadlock" in expected and "at every size" not in verdict
        expected -= {"fifo-deadlock"} if hangs_when_large else set()
        assert {fault["kind"] for fault in result["faults"]} == expected, row["file"]
        assert done.returncode == (1 if expected else 0), row["file"]
        assert ("hangs above" in warnings) == hangs_when_large, row["file"]
        assert ("reuses scratch" in warnings) == (row["file"] == UNSAFE_WHEN_LARGE), row["file"]
        if not verdict.startswith(("FAIL", "not checked")):
            assert ("no known postcondition" in warnings) == verdict.startswith("UNCHECKED")
        if row["file"].startswith("broken/"):
            assert "gpu " in result["faults"][0]["text"], row["file"]


def test_loader_limits_agree_with_the_index(rankcast, index):
    for row in index:
        if row["file"].startswith("msccl-xml/") and row["verdict"] == "OK":
            for target in ("msccl", "rccl"):
                status = 0 if row[f"{target}_loader"] == "loads" else 1
                rankcast("plan", "check", row["path"], "--target", target, status=status)


def test_every_correct_plan_simulates(rankcast, index):
    for row in index:
        done = rankcast("plan", "check", row["path"], "--json", "-", status=None)
        if done.returncode == 0:
            plan = json.loads(done.stdout)
            flags = ["--cluster", f"switch:{max(2, plan['ranks'])}", "--plan", row["path"]]
            sizes = ["-b", "4K", "-e", "16M", "-f", 4096]
            small, large = rankcast.json("bench", plan["collective"], *flags, *sizes)["rows"]
            assert large["time_us"] >= small["time_us"], row["file"]
            assert small["time_us"] > 0 or plan["collective"] == "custom", row["file"]


@pytest.mark.parametrize("folder", ["msccl-xml", "mscclpp-json"])
def test_a_small_plan_keeps_its_time_in_its_own_format(rankcast, corpus, index, tmp_path, folder):
    for row in index:
        is_small = row["path"].stat().st_size < 40_000 and not row["checker_args"]
        if not (row["file"].startswith(folder) and row["verdict"].startswith("OK") and is_small):
            continue
        out = "out" + row["path"].suffix
        collective = rankcast.json("plan", "convert", row["path"], out)["collective"]
        before, after = (
            time_us(rankcast, collective, "dgx-h100", "1M", "--plan", plan)
            for plan in (row["path"], out)
        )
        assert before == after, row["file"]
        if out == "out.xml":
            assert check_xml(corpus, tmp_path / out).startswith("OK"), row["file"]


@pytest.mark.parametrize(
    "algorithm", ["ring", "direct", "halving-doubling", "tree", "hierarchical"]
)
def test_exported_algorithms_pass_the_checker(rankcast, corpus, tmp_path, algorithm):
    for collective in ("all_reduce", "all_gather", "reduce_scatter", "alltoall", "broadcast"):
        flags = ["--collective", collective, "--cluster", "torus:3x2", "--size", "64K"]
        rankcast("plan", "convert", algorithm, "out.xml", *flags, "--target", "msccl")
        assert check_xml(corpus, tmp_path / "out.xml", "--runtime", "msccl").startswith("OK")


def test_a_converted_plan_replaces_the_baseline(rankcast, corpus):
    case = corpus / "data/astra/1d_ar_ring_ring8_16m"
    plan = corpus / "data/plans/msccl-xml/mt_allreduce_a100_allpairs_8_1.xml"
    rankcast("plan", "convert", plan, "pairs.et", "--size", "16M")
    run = ["run", case / "w", "--cluster", case / "network.yml"]
    converted = rankcast.json(*run, "--plan", "pairs")
    assert [used["source"] for used in converted["plans"]] == ["pairs"]
    assert converted["finish_ns"] == rankcast.json(*run, "--plan", plan)["finish_ns"]
    assert converted["finish_ns"] != rankcast.json(*run)["finish_ns"]


def test_a_ring_of_128_is_proved(rankcast, corpus, tmp_path):
    (tmp_path / "ring.xml").write_text(ring_xml(128))
    assert rankcast.json("plan", "check", "ring.xml")["steps"] == 32_640
    assert "OK allreduce ranks=128" in check_xml(corpus, tmp_path / "ring.xml")
