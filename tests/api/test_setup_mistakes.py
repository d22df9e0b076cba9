"""Mistakes and odd habits in flags, cluster files, system.json and network.yml."""

import json

import pytest
from support import chakra as et
from support.chakra import collective, compute, node, write_ranks
from support.forecasts import BYTE_PER_NS, assert_refused, finish_times, warnings_of

# 10^9 B/s in the GiB/s of network.yml, so that a byte takes a nanosecond.
NETWORK = (
    "topology: [Switch]\nnpus_count: [{ranks}]\nbandwidth: [0.9313225746154785]\nlatency: [0]\n"
)
FILES = ["--cluster", "network.yml", "--system", "system.json"]
ASTRA = ["astra", "--workload-configuration=w", *FILES]
RING = {"all-reduce-implementation": ["ring"]}
# Six steps of a quarter of the buffer.
RING_OF_FOUR = [6 * 3000] * 4


def write_study(rankcast, system=RING, nodes=None, ranks=4):
    write_ranks(rankcast.folder, [nodes or [collective(0, 12_000)]] * ranks)
    text = system if isinstance(system, str) else json.dumps(system)
    (rankcast.folder / "system.json").write_text(text)
    (rankcast.folder / "network.yml").write_text(NETWORK.format(ranks=ranks))


@pytest.mark.parametrize(
    "system",
    [
        {},
        {"All-Reduce-Implementation": ["RING"]},
        RING | {"endpoint-delay": 0},
        RING | {"_comment": "ours", "// note": 1, "_endpoint-delay": 500},
    ],
)
def test_harmless_system_files(rankcast, system):
    write_study(rankcast, system)
    assert finish_times(rankcast, "w", *FILES) == RING_OF_FOUR


@pytest.mark.parametrize("command", [["run", "w", *FILES], ASTRA])
@pytest.mark.parametrize(
    ("file", "text", "phrases"),
    [
        ("system.json", '{"endpoint-delay": 1,\n}', ["system.json:2:1"]),
        ("system.json", '{"preferred-dataset-split": 2}', ["'preferred-dataset-splits'"]),
        ("system.json", '{"active-chunk-per-dimension": 2}', ["'active-chunks-per-dimension'"]),
        ("network.yml", NETWORK.replace("bandwidth", "bandwith"), ["yml:3:1", "'bandwidth'"]),
        ("network.yml", NETWORK.replace("Switch", "Swich"), ["yml:1:12", "'Switch'"]),
        ("network.yml", NETWORK.replace("[0]", "[0, 0]"), ["yml:4:1", "2 values", "1 dimension"]),
        ("network.yml", NETWORK.replace("{ranks}", "2"), ["4 ranks", "2 NPUs"]),
        ("network.yml", '{"topologies-per-dim": ["Ring"]}', ["ASTRA-sim 1.0", "npus_count"]),
    ],
)
def test_a_bad_configuration_file(rankcast, command, file, text, phrases):
    write_study(rankcast)
    (rankcast.folder / file).write_text(text.replace("{ranks}", "4"))
    assert_refused(rankcast, command, *phrases, status=2)


@pytest.mark.parametrize("algorithm", ["halvingDoubling", "doubleBinaryTree"])
def test_a_logarithmic_algorithm_on_six_ranks(rankcast, algorithm):
    write_study(rankcast, {"all-reduce-implementation": [algorithm]}, ranks=6)
    result = rankcast.json("run", "w", *FILES)
    assert result["plans"][0]["name"] in ("halving-doubling", "tree")
    # No all-reduce sends less than a ring's ten sixths of the buffer from every rank.
    assert result["finish_ns"] >= 20_000


@pytest.mark.parametrize(
    ("system", "nodes", "phrase"),
    [
        ({"model-shared-bus": 1}, None, "model-shared-bus is not modelled"),
        (
            {"all-to-all-implementation": ["halvingDoubling"]},
            [collective(0, 4000, et.ALL_TO_ALL)],
            "direct ran instead",
        ),
        ({}, [compute(0, 0, num_ops=10**9)], "989 TFLOP/s (an H100) is assumed"),
        ({"roofline-enabled": 1, "peak-perf": 1}, [compute(0, 5)], "the recorded duration is used"),
    ],
)
def test_a_setting_that_cannot_apply_warns(rankcast, system, nodes, phrase):
    write_study(rankcast, system, nodes)
    assert phrase in warnings_of(rankcast, "w", *FILES)


def test_a_memory_node_without_remote_memory(rankcast):
    write_study(rankcast, nodes=[node(0, et.LOAD, tensor_size=100)])
    assert_refused(rankcast, ["run", "w", *FILES], "node 0", "--remote-memory")


def test_empty_stands_for_no_file_as_in_astra_sim(rankcast):
    write_study(rankcast)
    flags = [f"--{name}-configuration=empty" for name in ("remote-memory", "comm-group", "logging")]
    assert "sys[3] finished" in rankcast(*ASTRA, *flags).stdout


def test_an_ns3_topology_in_place_of_its_configuration(rankcast):
    write_study(rankcast)
    links = "".join(f"{gpu} 4 8Gbps 0ms 0\n" for gpu in range(4))
    (rankcast.folder / "network.yml").write_text("5 1 4\n4\n" + links)
    (rankcast.folder / "dims.json").write_text('{"logical-dims": ["4"]}')
    command = [*ASTRA, "--logical-topology-configuration=dims.json"]
    assert_refused(rankcast, command, "network.yml", "TOPOLOGY_FILE", status=2)


def write_json(rankcast, time, **top):
    nodes = [{"ID": 0, "NodeType": "Compute", "ComputeTime": time}]
    (rankcast.folder / "w.json").write_text(json.dumps({**top, "workload_graph": nodes}))


@pytest.mark.parametrize(
    ("time", "top", "flags", "warns"),
    [
        (5, {}, [], True),
        ([["1us"], [5]], {}, [], True),
        ([["1us"], ["2us"]], {}, [], False),
        (5, {"format": 1}, [], False),
        (5, {"time_unit": "ns"}, [], False),
        (5, {}, ["--time-unit", "ns"], False),
    ],
)
def test_an_assumed_time_unit_is_stated(rankcast, time, top, flags, warns):
    write_json(rankcast, time, **top)
    assert ("read as nanoseconds" in warnings_of(rankcast, "w.json", *flags)) == warns


@pytest.mark.parametrize("unit", ["us", "µs", "Microseconds", "microsecond", "1000ns"])
def test_spellings_of_a_time_unit(rankcast, unit):
    write_json(rankcast, 5)
    assert finish_times(rankcast, "w.json", "--time-unit", unit) == [5000]


def test_a_time_unit_that_does_not_apply(rankcast):
    write_study(rankcast)
    assert "--time-unit is not used" in warnings_of(rankcast, "w", "--time-unit", "us")
    assert_refused(rankcast, ["run", "w", "--time-unit", "xs"], "'xs'", "ms", status=2)


def test_a_workload_with_no_nodes(rankcast):
    (rankcast.folder / "w.json").write_text('{"ngpus": 2, "workload_graph": []}')
    assert "holds no nodes" in warnings_of(rankcast, "w.json")


def test_a_group_that_is_defined_twice(rankcast):
    write_json(rankcast, 5, communicators=[{"group_id": 1, "involvedNPUs": [r]} for r in (0, 1)])
    assert_refused(rankcast, ["run", "w.json"], "group '1' is defined twice")


@pytest.mark.parametrize("words", [["run", "--json"], ["run", "--timeline"], ["check", "--json"]])
def test_a_result_never_replaces_an_input(rankcast, words):
    write_json(rankcast, 5)
    before = (rankcast.folder / "w.json").read_text()
    assert_refused(rankcast, [*words, "./w.json", "w.json"], "one of the inputs", status=2)
    assert (rankcast.folder / "w.json").read_text() == before


def test_an_empty_cluster_is_not_the_default(rankcast):
    write_study(rankcast)
    assert_refused(rankcast, ["run", "w", "--cluster", ""], "--cluster", "empty", status=2)


def test_a_colon_may_follow_the_size_of_a_shape(rankcast):
    write_study(rankcast)
    assert finish_times(rankcast, "w", "--cluster", f"switch:4:{BYTE_PER_NS}") == RING_OF_FOUR


def test_logical_dimensions_that_hold_too_few_ranks(rankcast):
    write_study(rankcast)
    command = ["run", "w", "--cluster", "switch:4,dimensions=2"]
    assert_refused(rankcast, command, "multiply to 2", "4 ranks", status=2)


def test_one_override_needs_no_list(rankcast):
    write_json(rankcast, 100, ngpus=2)
    cluster = "{base: 'ring:2', overrides: {ranks: 1, speed: 0.5}}"
    assert finish_times(rankcast, "w.json", "--cluster", cluster) == [100, 200]


def test_the_default_algorithm_heeds_an_oversubscribed_uplink(rankcast):
    write_study(rankcast, nodes=[collective(0, 8_000_000)], ranks=8)
    # One ring crosses each uplink once, so it keeps its 14 steps of an eighth of the buffer.
    cluster = "fat-tree:4x2,oversubscription=4,bandwidth=1GB/s,latency=10us"
    assert 14e6 < max(finish_times(rankcast, "w", "--cluster", cluster)) <= 14 * (1e6 + 40e3)
