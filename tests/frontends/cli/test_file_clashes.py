"""An output never replaces a file that the same command reads."""

import json

import pytest
from support.plans import put_json, ring_xml

STEP = ("gen", "transformer", "--model", "llama3-8b", "--layers", 1, "--dp", 2)


@pytest.mark.parametrize(
    ("workload", "output"),
    [
        ("step", "step.json"),
        ("et/w", "et/w.1.et"),
        ("et", "et/comm_group.json"),
        ("et/w.0.et", "et/w.1.et"),
    ],
)
def test_files_behind_a_prefix_or_folder_are_kept(rankcast, tmp_path, workload, output):
    rankcast(*STEP, "-o", "step.json")
    rankcast("convert", "step.json", "et/w.et")
    before = (tmp_path / output).read_bytes()
    done = rankcast("run", workload, "--json", output, status=2)
    assert "would be overwritten" in done.stderr
    assert (tmp_path / output).read_bytes() == before


def test_a_numbered_neighbour_of_a_whole_workload_is_no_rank(rankcast, tmp_path):
    rankcast(*STEP, "-o", "step.0.json")
    (tmp_path / "step.1.json").write_text("an earlier result")
    rankcast("run", "step.0.json", "--json", "step.1.json")
    assert "finish_ns" in (tmp_path / "step.1.json").read_text()


def write_inputs(folder):
    """A workload whose node names a plan, a cluster behind another, and links to them."""
    node = {"ID": 0, "NodeType": "Communication", "comm_type": "AllReduce", "CommSize": 4096}
    node["custom_comm_plan_file"] = "ring.xml"
    (folder / "w.json").write_text(json.dumps({"ngpus": 2, "workload_graph": [node]}))
    (folder / "ring.xml").write_text(ring_xml(2))
    (folder / "c.yaml").write_text("format: 1\nbase: switch:2\n")
    (folder / "top.yaml").write_text("format: 1\nbase: c.yaml\n")
    (folder / "soft.json").symlink_to("c.yaml")
    (folder / "hard.json").hardlink_to(folder / "w.json")
    (folder / "plans").mkdir()
    (folder / "plans/puts.json").write_text(put_json())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "run w.json --cluster c.yaml:seed=1 --json c.yaml",
        "run w.json --cluster top.yaml --json c.yaml",
        "run w.json --cluster top.yaml --timeline soft.json",
        "run w.json --json hard.json",
        "run w.json --log events.csv --report ring.xml",
        "run w.json --plan plans --timeline plans/puts.json",
        "check w --json w.json",
        "convert w w.json",
        "plan convert ring.xml ./ring.xml",
        "plan convert ring soft.json --collective all_reduce --cluster top.yaml",
        "bench all_reduce -b 1K --cluster top.yaml --json c.yaml",
    ],
)
def test_whatever_is_read_is_kept(rankcast, tmp_path, command):
    write_inputs(tmp_path)
    before = contents(tmp_path)
    assert "would be overwritten" in rankcast(*command.split(), status=2).stderr
    assert contents(tmp_path) == before


def test_a_result_that_only_lies_among_the_inputs_is_replaced(rankcast, tmp_path):
    write_inputs(tmp_path)
    for _ in range(2):
        rankcast("run", "w.json", "--plan", "plans", "--json", "plans/result.json")
    assert "finish_ns" in (tmp_path / "plans/result.json").read_text()


def test_a_result_does_not_replace_one_rank_of_a_written_plan(rankcast, tmp_path):
    command = ["plan", "convert", "ring", "out.et", "--collective", "all_reduce"]
    assert "another output" in rankcast(*command, "--json", "out.1.et", status=2).stderr
    assert not list(tmp_path.iterdir())
