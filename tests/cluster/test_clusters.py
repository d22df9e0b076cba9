"""Presets, shapes and cluster files, seen through `rankcast cluster`."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
NETWORK = "topology: [Ring, Switch]\nnpus_count: [4, 2]\nbandwidth: [50, 25]\nlatency: [500, 0.5]\n"
NS3 = "4 1 3\n1\n0 1 400Gbps 0.001ms 0\n2 1 400Gbps 1us 0\n3 1 100Gbps 500ns 0\n"


def show(rankcast, spec, *flags):
    return rankcast.json("cluster", "show", spec, *flags)


def route(rankcast, spec, ends):
    (found,) = show(rankcast, spec, "--route", ends)["routes"]
    return " ".join(found["devices"]), found["bandwidth_gb_s"], found["latency_ns"]


def saved(rankcast, text, name="cluster.yaml"):
    (rankcast.folder / name).write_text(text)
    return name


def test_every_listed_cluster_loads_without_warnings(rankcast):
    listed = rankcast.json("cluster", "list")
    assert {"dgx-a100", "dgx-h100"} <= {preset["name"] for preset in listed["presets"]}
    for kind in listed["presets"] + listed["shapes"]:
        assert show(rankcast, kind["example"])["warnings"] == []


def test_a_preset_grows_and_keeps_traffic_on_its_rail(rankcast):
    grown = show(rankcast, "dgx-h100", "--ranks", 17)
    assert (grown["gpus"], grown["dimensions"]) == (24, [8, 3])
    spec = "dgx-a100:nodes=2,nics=4"
    assert route(rankcast, spec, "0,1")[0] == "node0/gpu0 node0/nvswitch node0/gpu1"
    assert route(rankcast, spec, "3,10")[0] == "node0/gpu3 node0/nic1 leaf1 node1/nic1 node1/gpu2"
    assert "nvswitch node0/gpu7 node0/nic3 leaf3 node1/nic3" in route(rankcast, spec, "0,15")[0]
    assert "leaf0 spine0+1 leaf3" in route(rankcast, spec + ",pxn=false", "0,15")[0]


def test_a_printed_preset_loads_as_the_preset_does(rankcast):
    name = saved(rankcast, rankcast("cluster", "show", "dgx-h100", "--yaml").stdout)
    spec = f"{name}:nodes=3"
    assert show(rankcast, spec) == show(rankcast, "dgx-h100:nodes=3") | {"name": spec}


@pytest.mark.parametrize(
    ("spec", "ends", "expected"),
    [
        ("Ring:4, bandwidth=80Gb/s", "0,2", ("gpu0 gpu1 gpu2", 10, 1000)),
        ("mesh:2x2,bandwidth=9GB/s:4GB/s,latency=1ns:2ns", "0,3", ("gpu0 gpu1 gpu3", 4, 3)),
        ("fat-tree:2x2,oversubscription=4:1", "0,3", ("gpu0 leaf0 spine0 leaf1 gpu3", 25, 2000)),
        (
            "dragonfly:1x2x3,global-bandwidth=5GB/s",
            "0,3",
            ("gpu0 group0/router0 group1/router0 group1/router1 gpu3", 5, 2000),
        ),
    ],
)
def test_shapes(rankcast, spec, ends, expected):
    assert route(rankcast, spec, ends) == expected


def test_overrides_speak_of_ranks_after_the_placement(rankcast):
    name = saved(
        rankcast,
        """
        base: dgx-h100
        nodes: 2
        placement: round-robin
        overrides:
          - {ranks: [1, node0/gpu1], speed: 0.5}
          - {from: node0/nic0, to: leaf*, bandwidth: 1GB/s}
        """,
    )
    assert show(rankcast, name)["speeds"] == [1, 0.5, 0.5] + [1] * 13
    path, bandwidth, _ = route(rankcast, name, "0,1")
    assert (path.split()[-1], bandwidth) == ("node1/gpu0", 1)
    assert route(rankcast, name, "1,0")[1] > 40


def test_routes_go_round_a_link_that_is_down(rankcast):
    name = saved(rankcast, "base: ring:4\noverrides: [{between: [gpu0, gpu1], down: true}]")
    assert route(rankcast, name, "0,1")[0] == "gpu0 gpu3 gpu2 gpu1"


def test_link_forms(rankcast):
    name = saved(
        rankcast,
        """
        gpus: [a0-3, b]
        links:
          - {pairs: [a0-1, a2-3], bandwidth: 10GB/s, count: 2, efficiency: 0.5}
          - {line: [a1, a0], bandwidth: 1GB/s}
          - {from: a3, to: b, bandwidth: 2GB/s}
        """,
    )
    assert route(rankcast, name, "0,2") == ("a0 a2", 10, 0)
    assert route(rankcast, name, "2,4") == ("a2 a0 a1 a3 b", 1, 0)
    assert "no path leads to rank 0 from rank 4" in show(rankcast, name)["warnings"][0]


def test_the_files_in_the_manual_load(rankcast):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/clusters.md").read_text(), re.S)
    shown = [show(rankcast, saved(rankcast, block)) for block in blocks]
    assert [(cluster["gpus"], cluster["warnings"]) for cluster in shown] == [
        (32, []),
        (14, []),
        (32, []),
    ]


def test_astra_networks_are_in_gibibytes(rankcast):
    name = saved(rankcast, NETWORK, "net.txt")
    assert route(rankcast, name, "0,5") == ("gpu0 gpu1 switch1 gpu5", 25 * 2**30 / 1e9, 501)


def test_ns3_topologies(rankcast):
    name = saved(rankcast, NS3 + "\nFirst line: nodes, switches, links\n", "topology.txt")
    assert route(rankcast, name, "1,2") == ("gpu2 switch1 gpu3", 12.5, 1500)
    saved(rankcast, '{"logical-dims": ["2", "1"]}', "logical.json")
    logical = show(rankcast, f"{name}:dimensions=logical.json")
    assert (logical["gpus"], logical["dimensions"], logical["warnings"]) == (2, [2, 1], [])
    config = saved(rankcast, "ENABLE_QCN 1\nTOPOLOGY_FILE ../../x/topology.txt\n", "config.txt")
    assert show(rankcast, config)["gpus"] == 3
    switchless = saved(rankcast, "3 0 2\n\n0 1 8Gbps 1ns 0\n1 2 8Gbps 1ns 0\n")
    assert route(rankcast, switchless, "0,2") == ("gpu0 gpu1 gpu2", 1, 2)


def test_simai_topologies_prefer_the_nvswitch(rankcast):
    links = [f"{g} {4 + g // 2} 2880Gbps 25ns 0\n{g} 6 100Gbps 500ns 0\n" for g in range(4)]
    name = saved(rankcast, "7 2 2 1 8 H100\n4 5 6\n" + "".join(links))
    assert show(rankcast, name)["dimensions"] == [2, 2]
    assert route(rankcast, name, "2,3") == ("gpu2 nvswitch5 gpu3", 360, 50)
    assert route(rankcast, name, "0,3") == ("gpu0 switch6 gpu3", 12.5, 1000)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("dgx-h10", "dgx-h100"),
        ("dgx-h100:node=2", "nodes"),
        ("dgx-h100:nics=0", "nics"),
        ("dgx-h100:4", "nodes=4"),
        ("dgx-h100:nodes=1000000", "too large"),
        ("ring", "ring:8"),
        ("ring:0", "not a size"),
        ("ring:4x4", "ring:8"),
        ("ring:4,bandwidth=50", "no unit"),
        ("ring:4,seed=1,seed=2", "twice"),
        ("ring:4,dimensions=4x2", "multiply to 8"),
        ("full:100000", "too large"),
        ("fat-tree:12,gpus-per-node=8", "multiple"),
        ("dgx-1:gpus-per-node=4", "so a node cannot have 4"),
        ("{base: dgx-1, nodes: {gpus: 7}}", "so a node cannot have 7"),
        ("missing.yaml", "no file"),
    ],
)
def test_bad_specs_are_refused(rankcast, spec, message):
    assert message in rankcast("cluster", "show", spec, status=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format: 2\nfuture: 1", "newer"),
        ("", "cluster.yaml"),
        ("base: cluster.yaml", "its own base"),
        ("gpus: [a, a]", "two devices"),
        ("gpus: 2\nlinks: [{between: [gpu0, gpu2], bandwidth: 1GB/s}]", "cluster.yaml:2"),
        ("gpus: 2\nlinks: [{ring: gpu*}]", "bandwidth"),
        ("gpus: g0-999999/h0-999999", "too many"),
        ("base: ring:4\noverrides: [{between: [gpu0, gpu2], scale: 0.5}]", "no link matches"),
        ("base: ring:4\noverrides: [{ranks: 4, speed: 0.5}]", "0 to 3"),
        ("base: ring:4\nplacement: [1, 1]", "two ranks"),
        (NETWORK.replace("bandwidth", "bandwith"), "bandwidth"),
        (NETWORK.replace("[4, 2]", "[4]"), "each dimension"),
        (NETWORK.replace("Ring", "Rign"), "Ring"),
        (NS3.replace("4 1 3", "4 1 4"), "ends"),
        (NS3.replace("3 1 100", "9 1 100"), "cluster.yaml:5"),
        ('{"logical-dims": ["8"]}', "dimensions="),
    ],
)
def test_bad_files_are_refused(rankcast, text, message):
    assert message in rankcast("cluster", "show", saved(rankcast, text), status=2).stderr


def test_too_few_gpus_are_refused(rankcast):
    done = rankcast("cluster", "show", saved(rankcast, NETWORK), "--ranks", 16, status=2)
    assert "16 ranks" in done.stderr
    assert "8 NPUs" in done.stderr
