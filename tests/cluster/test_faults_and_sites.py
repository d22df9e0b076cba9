"""Spraying round damaged uplinks, and sites. A byte takes 1 ns on each cable of a fat tree."""

import json

import pytest
from support.forecasts import BYTE_PER_NS, assert_refused

SIZE = 12_000
# GPUs 0-3 are on leaf0 and 4-7 on leaf1, and each leaf has a cable to each of four spines.
TREE = f"fat-tree:4x2,{BYTE_PER_NS}"


@pytest.fixture
def sends(tmp_path):
    """Each rank of the first half sends to its place in the second."""

    def write(pairs, size=SIZE):
        low, high = list(range(pairs)), list(range(pairs, 2 * pairs))
        nodes = [
            {"ID": 0, "NodeType": "Send", "Ranks": low, "Peer": high, "CommSize": size},
            {"ID": 1, "NodeType": "Receive", "Ranks": high, "Peer": low, "CommSize": size},
        ]
        document = {"format": 1, "ngpus": 2 * pairs, "workload_graph": nodes}
        (tmp_path / "sends.json").write_text(json.dumps(document))
        return "sends.json"

    return write


def uplink(leaf, spine, **change):
    return {"between": [f"leaf{leaf}", f"spine{spine}"], **change}


@pytest.mark.parametrize("engine", ["fast", "reference"])
@pytest.mark.parametrize(
    ("keys", "expected_ns"),
    [
        ({"overrides": [uplink(0, 1, down=True)]}, 4 * SIZE / 3),
        ({"overrides": [uplink(0, 1, scale=0.2)]}, 4 * SIZE / 3.2),
        ({"overrides": [uplink(0, 1, down=True), uplink(1, 1, down=True)]}, 4 * SIZE / 3),
        # Each leaf has three cables left, but only two spines join the two.
        ({"overrides": [uplink(0, 1, down=True), uplink(1, 2, down=True)]}, 4 * SIZE / 2),
        ({"overrides": [uplink(0, 1, down=True, time="3 us")]}, 3000 + 4 * 9000 / 3),
        (
            {"overrides": [uplink(0, 1, down=True), uplink(1, 2, down=True, time="4 us")]},
            4000 + 4 * 9000 / 2,
        ),
        (
            {"overrides": [uplink(0, 1, down=True, time="3 us")], "reroute_delay": "1 us"},
            4000 + 4 * 9000 / 3,
        ),
    ],
)
def test_packets_are_sprayed_over_what_is_left(rankcast, sends, keys, expected_ns, engine):
    cluster = json.dumps({"base": TREE, **keys})
    result = rankcast.json("run", sends(4), "--cluster", cluster, "--engine", engine)
    assert [rank["finish_ns"] for rank in result["ranks"]] == [expected_ns] * 8
    assert result["warnings"] == []


def test_leaves_with_no_spine_in_common_go_through_a_third(rankcast):
    overrides = [uplink(0, 0, down=True), uplink(1, 1, down=True)]
    cluster = json.dumps({"base": "fat-tree:2x3", "overrides": overrides})
    text = rankcast("cluster", "show", cluster, "--route", "0,2").stdout
    assert "leaf0 > spine1 > leaf2 > spine0 > leaf1" in text


def two_sites(**keys):
    """Each node is one GPU. Cables inside a site are fast, and take no time."""
    fabric = {"shape": "fat-tree", "bandwidth": "100 GB/s"}
    sites = {"count": 2, "bandwidth": "1 GB/s", "latency": "50 us", "placement": "in-order", **keys}
    return json.dumps({"nodes": {"gpus": 1}, "fabric": fabric, "sites": sites})


def test_the_link_between_sites_is_shared(rankcast, sends):
    result = rankcast.json("run", sends(4), "--cluster", two_sites())
    assert result["finish_ns"] == 4 * SIZE + 50_000
    assert result["busiest_links"][0]["link"] == "site0/gateway -> site1/gateway"


def test_a_window_bounds_each_connection(rankcast, sends):
    # 10,000 bytes in a round trip of 100 us are a tenth of a byte a nanosecond.
    cluster = two_sites(window="10 kB")
    assert rankcast.json("run", sends(4), "--cluster", cluster)["finish_ns"] == 10 * SIZE + 50_000
    flags = ["--algorithm", "ring", "-b", 24000, "--ranks", 2, "--cluster", cluster]
    (row,) = rankcast.json("bench", "all_gather", *flags)["rows"]
    assert row["time_us"] == 120 + 50


def test_partners_are_kept_on_one_site(rankcast, sends):
    result = rankcast.json("run", sends(4), "--cluster", two_sites(placement="least-traffic"))
    assert result["finish_ns"] == SIZE / 100


@pytest.mark.parametrize(
    ("shape", "crosses_in_order"),
    [("--seq 8192 --global-batch 256", True), ("--seq 128 --global-batch 2", False)],
)
def test_the_axis_with_the_least_traffic_is_split(rankcast, shape, crosses_in_order):
    """Long sequences make more activations than gradients, so the pipeline stays in one site."""
    model = f"--layers 4 --hidden 1024 --heads 8 --vocab 1024 --tp 8 --pp 2 --dp 2 {shape}"
    rankcast("gen", "transformer", *model.split(), "-o", "step.json")

    def crossing(options):
        cluster = f"dgx-h100:sites=2,site-bandwidth=10GB/s{options}"
        links = rankcast.json("run", "step.json", "--cluster", cluster)["busiest_links"]
        return sum(link["bytes"] for link in links if link["link"].count("gateway") == 2)

    placed, in_order = crossing(""), crossing(",site-placement=in-order")
    assert 0 < placed < in_order / 2 if crosses_in_order else placed == in_order


@pytest.mark.parametrize(("time", "is_late"), [("2 us", False), ("2 s", True)])
def test_an_override_after_the_end_is_pointed_out(rankcast, sends, time, is_late):
    cluster = json.dumps({"base": TREE, "overrides": [{"ranks": 0, "speed": 0.5, "time": time}]})
    warnings = rankcast.json("run", sends(1), "--cluster", cluster)["warnings"]
    assert any("after the run has ended" in warning for warning in warnings) == is_late


def test_a_preset_grows_by_a_node_for_each_site(rankcast):
    description = rankcast.json("cluster", "show", "dgx-h100:sites=3", "--ranks", 32)
    assert description["gpus"] == 48


@pytest.mark.parametrize(
    ("cluster", "phrase"),
    [
        ("dgx-h100:site-latency=1ms", "sites=2"),
        ("dgx-h100:nodes=1,sites=2", "1 node cannot be shared among 2 sites"),
        ("dgx-h100:sites=0", "from 1 to 256"),
        ("dgx-h100:sites=300", "'sites' is '300'"),
        ("dgx-h100:sites=0", "'sites' is '0'"),
        ("dgx-h100:sites=2,site-window=1", "out of range"),
        ("{base: 'ring:4', sites: {count: 2}}", "fat tree"),
        ("{base: 'ring:4', overrides: [{at: gpu0, latency: 1 us, time: 1 ms}]}", "cannot change"),
        ("{base: 'ring:4', overrides: [{at: gpu0, time: 1 ms}]}", "changes nothing"),
        ("{base: 'ring:4', overrides: [{at: gpu0, scale: 0.5, time: 2}]}", "unit"),
    ],
)
def test_mistakes_are_named(rankcast, cluster, phrase):
    assert_refused(rankcast, ["cluster", "show", cluster], phrase, status=2)
