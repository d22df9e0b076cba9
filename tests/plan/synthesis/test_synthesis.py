"""`rankcast plan synth`, as a user runs it."""

import json
import re
import shlex
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
TOPOLOGY = {
    "name": "Four_1MB",
    "gpus_per_node": 4,
    "nics_per_node": 1,
    "alpha": 0.5,
    "node_betas_list": [10],
    "remote_alpha": 2,
    "remote_beta": 100,
}
SKETCH = {
    "nnodes": 2,
    "intranode_sketch": {"strategy": "none"},
    "internode_sketch": {"strategy": "relay", "internode_conn": {"0": [1]}},
    "symmetry_offsets": [[4, 8]],
    "hyperparameters": {"input_chunkup": 1},
}


def synth(rankcast, collective, cluster, *flags):
    return rankcast.json("plan", "synth", collective, "--cluster", cluster, *flags)


def taccl_flags(rankcast, sketch=SKETCH, topology=TOPOLOGY):
    (rankcast.folder / "topo.json").write_text(json.dumps(topology))
    (rankcast.folder / "sketch.json").write_text(json.dumps(sketch))
    return ["--taccl-topology", "topo.json", "--sketch", "sketch.json"]


def connections(path):
    gpus = ET.parse(path).getroot()
    return {
        (int(g.get("id")), int(b.get("send"))) for g in gpus for b in g if b.get("send") != "-1"
    }


def test_the_guide_wins_back_the_step_time(rankcast):
    guide = (ROOT / "docs/synthesis.md").read_text()
    (rankcast.folder / "degraded.yaml").write_text(re.search(r"```yaml\n(.*?)```", guide, re.S)[1])
    lines = "".join(re.findall(r"```sh\n(.*?)```", guide, re.S)).splitlines()
    steps = []
    for _, *arguments in map(shlex.split, lines):
        if arguments[0] == "run":
            steps.append(rankcast.json(*arguments)["finish_ns"])
        else:
            rankcast(*arguments)
    healthy, degraded, repaired = steps
    assert degraded > 1.4 * healthy
    assert repaired < 1.1 * healthy


def test_greedy_fills_both_links_of_a_ring(rankcast):
    # Each rank takes 4 chunks of 1 MB over 2 links at 1 GB/s: 2 ms, and the second is relayed.
    flags = ["--method", "greedy", "--size", 5_000_000, "--chunks", 1]
    result = synth(rankcast, "all_gather", "ring:5,bandwidth=1GB/s,latency=1us", *flags)
    assert result["time_us"] == 2002
    assert result["lower_bound_us"] == pytest.approx(2001)


def test_greedy_leaves_a_very_slow_link_idle(rankcast):
    text = "base: ring:4\noverrides: [{between: [gpu0, gpu1], scale: 0.01}]"
    (rankcast.folder / "slow.yaml").write_text(text)
    synth(rankcast, "all_gather", "slow.yaml", "--method", "greedy", "--chunks", 1, "-o", "p.xml")
    assert not connections(rankcast.folder / "p.xml") & {(0, 1), (1, 0)}


def test_forest_finds_the_optimum_of_two_nodes(rankcast):
    flags = ["--method", "forest", "--size", "16G"]
    (rankcast.folder / "links.yaml").write_text(
        "base: dgx-a100:nodes=2,efficiency=1\nlibrary: none"
    )
    result = synth(rankcast, "all_gather", "links.yaml", *flags)
    assert result["optimal_algbw_gb_s"] == pytest.approx(16 * 325 / 15)
    assert result["algbw_gb_s"] > 0.95 * result["optimal_algbw_gb_s"]
    one = synth(rankcast, "all_gather", "links.yaml", *flags, "--chunks", 1)
    assert one["packed_algbw_gb_s"] == pytest.approx(16 * 300 / 14)


def test_forest_pins_a_path_beside_a_direct_link(rankcast):
    links = ["0 1 10GB/s 1us 0", "0 2 30GB/s 1us 0", "1 2 30GB/s 1us 0"]
    (rankcast.folder / "two.txt").write_text("\n".join(["3 1 3", "2", *links]))
    flags = ["--method", "forest", "--size", "1G"]
    pinned = synth(rankcast, "all_gather", "two.txt", *flags, "-o", "p.xml")
    assert "pins" in pinned["warnings"][0]
    timed = rankcast.json(
        "bench", "all_gather", "--cluster", "two.txt", "-b", "1G", "--plan", "p.xml"
    )
    assert timed["rows"][0]["algbw_gb_s"] == pytest.approx(80, rel=0.01)
    plain = synth(rankcast, "all_gather", "two.txt", *flags, "--default-routes")
    assert (plain["algbw_gb_s"], plain["warnings"]) == (pytest.approx(20, rel=0.01), [])


@pytest.mark.parametrize("size", ["16K", "64M"])
@pytest.mark.parametrize(
    "cluster", ["torus:3x3", "dgx-h100:nodes=2,gpus-per-node=3,nics=2", "ring:1"]
)
@pytest.mark.parametrize("collective", ["all_reduce", "alltoall", "broadcast"])
def test_the_written_plan_takes_the_reported_time(rankcast, collective, cluster, size):
    result = synth(rankcast, collective, cluster, "--size", size, "-o", "p.xml")
    timed = rankcast.json("bench", collective, "--cluster", cluster, "-b", size, "--plan", "p.xml")
    assert timed["rows"][0]["time_us"] == pytest.approx(result["time_us"], rel=0.02)
    assert result["lower_bound_us"] <= min(trial["time_us"] for trial in result["trials"])


@pytest.mark.parametrize(("size", "protocol"), [("8K", "LL"), ("1G", "Simple")])
def test_a_plan_gets_the_protocol_and_blocks_for_its_size(rankcast, size, protocol):
    flags = ["--method", "greedy", "--size", size, "--target", "rccl", "-o", "p.xml"]
    result = synth(rankcast, "all_gather", "mi300x", *flags)
    first_gpu = (rankcast.folder / "p.xml").read_text().split("</gpu>")[0]
    assert f'proto="{protocol}"' in first_gpu
    assert first_gpu.count("<tb ") <= 64
    # Seven links of 46 GB/s, which one block for each could not fill.
    assert size == "8K" or result["busbw_gb_s"] > 0.85 * 7 * 46


def test_with_a_target_the_fastest_plan_that_it_loads_wins(rankcast):
    flags = ["all_gather", "torus:6x6", "--size", "1G", "--chunks", 16]
    free = synth(rankcast, *flags, "-o", "free.xml")
    rankcast("plan", "check", "free.xml", "--target", "azure", status=1)
    bound = synth(rankcast, *flags, "--target", "azure", "-o", "p.xml")
    rankcast("plan", "check", "p.xml", "--target", "azure")
    assert bound["time_us"] >= free["time_us"]


def test_without_a_method_nothing_tried_is_faster(rankcast):
    result = synth(rankcast, "alltoall", "mesh:4x4", "--size", "64K")
    assert result["time_us"] == min(trial["time_us"] for trial in result["trials"])


@pytest.mark.parametrize("method", ["greedy", "forest", "sketch"])
def test_a_seed_gives_one_plan(rankcast, method):
    for name in ("a.xml", "b.xml"):
        synth(rankcast, "all_reduce", "mesh:3x3", "--method", method, "--seed", 7, "-o", name)
    assert (rankcast.folder / "a.xml").read_text() == (rankcast.folder / "b.xml").read_text()


@pytest.mark.parametrize("name", ["p.json", "p.et"])
def test_other_formats_are_written(rankcast, name):
    synth(rankcast, "all_gather", "mesh:2x2", "--method", "greedy", "--ranks", 3, "-o", name)
    rankcast("plan", "check", name.replace(".et", ".0.et"))


@pytest.mark.parametrize("collective", ["all_gather", "alltoall", "all_reduce"])
def test_a_sketch_limits_the_links(rankcast, collective):
    result = rankcast.json("plan", "synth", collective, *taccl_flags(rankcast), "-o", "p.xml")
    between = {(a, b) for a, b in connections(rankcast.folder / "p.xml") if a // 4 != b // 4}
    assert between == {(0, 5), (4, 1)}
    if collective == "all_gather":
        # Four chunks cross the NIC, and the last is then passed on inside the node.
        assert result["time_us"] == pytest.approx(4 * 100 + 2 + 10.5)


def test_small_chunks_are_batched(rankcast):
    sketch = SKETCH | {"hyperparameters": {"input_chunkup": 8}}
    flags = [*taccl_flags(rankcast, sketch), "--size", "4K", "-o", "p.xml"]
    rankcast("plan", "synth", "all_gather", *flags)
    steps = ET.parse(rankcast.folder / "p.xml").iter("step")
    assert max(int(step.get("cnt")) for step in steps if step.get("type") == "s") > 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"symmetry_offsets": [[1, 4]]}, "not allowed"),
        ({"symmetry_offsets": [[1, 3]]}, "equal groups"),
        ({"nodes": 2}, "nnodes"),
        ({"internode_sketch": {"strategy": "relay", "internode_conn": {"4": [0]}}}, "0 to 3"),
        ({"internode_sketch": {"strategy": "relay", "internode_conn": {}}}, "ranks 4-7"),
    ],
)
def test_bad_sketches_are_refused(rankcast, change, message):
    flags = taccl_flags(rankcast, SKETCH | change)
    assert message in rankcast("plan", "synth", "all_gather", *flags, status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("all_gather --cluster parts.yaml", "ranks 0-1; ranks 2-3"),
        ("alltoall --cluster ring:4 --method forest", "all_reduce, all_gather, reduce_scatter"),
        ("all_gather --cluster ring:4 --method gredy", "greedy"),
        ("all_gather --cluster ring:4 -o plan.txt", ".xml"),
        ("all_gather --cluster ring:4 --size 0", "--size"),
        ("broadcast --cluster ring:4 --root 4", "--root"),
        ("all_gather --cluster ring:5000", "fewer ranks"),
    ],
)
def test_bad_requests_are_refused(rankcast, arguments, message):
    text = "gpus: 4\nlinks: [{pairs: [[gpu0, gpu2], [gpu1, gpu3]], bandwidth: 1GB/s}]"
    (rankcast.folder / "parts.yaml").write_text(text)
    assert message in rankcast("plan", "synth", *arguments.split(), status=2).stderr


@pytest.mark.parametrize("name", ["plan.xml", "plan.json"])
def test_a_winner_that_cannot_be_written_is_passed_over_with_a_warning(rankcast, name):
    synth = ["plan", "synth", "all_reduce", "--cluster", "dgx-h100", "--size", "1G"]
    result = rankcast.json(*synth, "-o", name)
    assert result["best_built_in"]["name"] == "nccl:nvls"
    assert result["best_built_in"]["time_us"] < result["time_us"]
    assert "works in the switches is faster" in result["warnings"][0]
    assert rankcast("plan", "check", name).stdout.startswith("OK")


def test_the_summary_explains_an_all_reduce_above_the_optimum(rankcast):
    (rankcast.folder / "links.yaml").write_text("base: dgx-a100:nodes=2,nics=1\nlibrary: none")
    flags = ["--cluster", "links.yaml", "--ranks", 9, "--method", "forest"]
    assert "this plan beats" in rankcast("plan", "synth", "all_reduce", *flags).stdout
    assert "this plan beats" not in rankcast("plan", "synth", "all_gather", *flags).stdout


def test_a_taccl_topology_may_state_its_units(rankcast):
    stated = TOPOLOGY | {"name": "Four", "size": "1M", "time_unit": "2us", "alpha": 0.25}
    stated |= {"node_betas_list": [5], "remote_alpha": 1, "remote_beta": 50}
    usual, halved = (
        rankcast.json("plan", "synth", "all_gather", *taccl_flags(rankcast, topology=topology))
        for topology in (TOPOLOGY, stated)
    )
    assert (halved["time_us"], halved["warnings"]) == (usual["time_us"], usual["warnings"])
