"""Each command has its function. On RING a byte takes 1 ns on each link, after 1 us of latency."""

import json
import re
import subprocess
from pathlib import Path

import pytest
import rankcast as rc
from support.workloads import compute, write_workload

ROOT = Path(__file__).resolve().parents[3]
RING = "ring:2,bandwidth=1GB/s,latency=1us"


def test_no_command_lacks_a_function(rankcast):
    commands = set(re.findall(r"^  ([a-z]+)   ", rankcast("--help").stdout, re.MULTILINE))
    other_names = {"gen": "transformer", "plan": "check_plan", "cluster": "list_clusters"}
    for command in commands - {"completion", "config"}:
        assert callable(getattr(rc, other_names.get(command, command))), command


def test_check_lists_problems_and_convert_keeps_the_time(tmp_path):
    step = write_workload(tmp_path, 2, [compute(0, 1500)])
    assert rc.check(step).ok
    [problem] = rc.check(step, "ring:2", algorithm="rng").problems
    assert "ring" in problem
    rc.convert(step, tmp_path / "copy.et")
    assert rc.run(tmp_path / "copy", RING, log=tmp_path / "log.csv").finish_ns == 1500
    rc.timeline(tmp_path / "log.csv", tmp_path / "t.json")
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    assert [event["dur"] for event in events if event["ph"] == "X"] == [1.5, 1.5]


def test_calibrate_scores_a_table(tmp_path):
    # One step of 1,000 bytes: 1 us on the wire and 1 us of latency, against 4 us measured.
    table = tmp_path / "times.csv"
    table.write_text("collective,ranks,nodes,bytes,time_us\nall_gather,2,1,2000,4\n")
    result = rc.calibrate(table, RING, algorithm="ring", fit=False)
    assert result.error_before == pytest.approx(0.5)


def test_exec_forecasts_a_program_and_raises_for_one_that_fails(rankcast, tmp_path):
    flags = rankcast("config", "--cflags", "--libs").stdout.split()
    program = tmp_path / "all_gather"
    subprocess.run(["cc", ROOT / "examples/nccl/all_gather.c", "-o", program, *flags], check=True)
    expected = rankcast("exec", "--json", "-", "--", program).stdout
    assert rc.exec([program]).finish_ns == json.loads(expected)["finish_ns"]
    with pytest.raises(rc.WrongInputError, match="status 3"):
        rc.exec("sh -c 'exit 3'")


def test_astra_prints_as_astra_sim(tmp_path):
    step = write_workload(tmp_path, 2, [compute(0, 3000)])
    network = tmp_path / "network.yml"
    network.write_text("topology: [Ring]\nnpus_count: [2]\nbandwidth: [50]\nlatency: [500]\n")
    system = tmp_path / "system.json"
    system.write_text('{"all-reduce-implementation": ["ring"], "preferred-dataset-splits": 1}')
    result = rc.astra(step, system, network)
    assert result.finish_ns == 3000
    assert "sys[1] finished, 3000 cycles" in repr(result)
