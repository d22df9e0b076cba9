"""`rankcast astra`, and ASTRA-sim's system file in `rankcast run`."""

import json
import re
import subprocess

import pytest
from support import chakra as et
from support.chakra import collective, compute, node, receive, send, write_ranks
from support.forecasts import assert_refused

FLAGS = [
    "--workload-configuration=w",
    "--system-configuration=system.json",
    "--network-configuration=network.yml",
]
RUN = ["run", "w", "--cluster", "network.yml", "--system", "system.json"]
RING = {"all-reduce-implementation": ["ring"], "endpoint-delay": 10, "local-mem-bw": 1000}
MIB = 1 << 20
# A MiB takes 10^9 / 1024 ns at 1 GiB/s, which is 976,562.5.
HOP = 100 + 976_562
REDUCTION = 3 * 1048
RING_OF_FOUR = 10 + 6 * (HOP + 10) + 3 * REDUCTION


def write_case(rankcast, ranks, system=RING, topology="Ring", sizes=None):
    sizes = sizes or [len(ranks)]
    write_ranks(rankcast.folder, ranks)
    (rankcast.folder / "system.json").write_text(json.dumps(system))
    (rankcast.folder / "network.yml").write_text(
        f"topology: {[topology] * len(sizes)}\nnpus_count: {sizes}\n"
        f"bandwidth: {[1] * len(sizes)}\nlatency: {[100] * len(sizes)}\n"
    )


def lines_of(text):
    """Without the time, logger and level."""
    return [re.sub(r"^(\[[^]]+\] ){3}", "", line) for line in text.splitlines()]


def cycles_of(done):
    found = re.findall(r"sys\[(\d+)\] finished, (\d+) cycles", done.stdout)
    return [int(cycles) for _, cycles in sorted(found, key=lambda pair: int(pair[0]))]


def test_output_is_astra_sims(rankcast):
    nodes = [compute(1, 5), collective(2, 4 * MIB, after=[1]), compute(3, 7, after=[1])]
    write_case(rankcast, [nodes] * 4)
    done = rankcast("astra", *FLAGS)
    finish = 5000 + RING_OF_FOUR
    assert lines_of(done.stdout)[1:8] == [
        f"sys[0] finished, {finish} cycles, exposed communication {finish - 12000} cycles.",
        "sys[0]. Post statistics processing start.",
        "sys[0]. Post statistics processing end.",
        f"sys[0], Wall time: {finish}",
        "sys[0], GPU time: 12000",
        f"sys[0], Comm time: {RING_OF_FOUR}",
        "sys[0], Total compute-communication overlap: 7000",
    ]
    assert lines_of(done.stdout)[-1] == "Exiting"
    assert done.stderr == ""
    assert (rankcast.folder / "log/log.log").read_text() == done.stdout


@pytest.mark.parametrize(("back_end", "time"), [("Unaware", 200 + 976_562), ("Aware", 2 * HOP)])
def test_a_links_name_chooses_the_back_end(rankcast, back_end, time):
    write_case(rankcast, [[send(1, 1, MIB)], [receive(1, 0, MIB)]], topology="Switch")
    link = rankcast.path.with_name(f"AstraSim_Analytical_Congestion_{back_end}")
    done = subprocess.run([link, *FLAGS], cwd=rankcast.folder, capture_output=True, text=True)
    assert cycles_of(done) == [time, time]


@pytest.mark.parametrize(
    ("words", "handshake"),
    [([], 1), (["true"], 1), (["=True"], 1), (["=false"], 0), (["false"], 0), (["=False"], 0)],
)
def test_the_rendezvous_flag_in_each_spelling(rankcast, words, handshake):
    write_case(rankcast, [[send(1, 1, MIB)], [receive(1, 0, MIB)]])
    flag = " ".join(["--rendezvous-protocol", *words]).replace(" =", "=")
    assert cycles_of(rankcast("astra", *FLAGS, *flag.split()))[0] == HOP + handshake * (100 + 7629)


def test_roofline_statistics(rankcast):
    # 4,000 ns bound by compute, and 1,000 ns bound by memory.
    nodes = [
        compute(1, 9, num_ops=8_000_000, tensor_size=1_000_000),
        compute(2, 9, num_ops=1_000_000, tensor_size=1_000_000),
    ]
    write_case(rankcast, [nodes] * 2, RING | {"roofline-enabled": 1, "peak-perf": 2})
    lines = lines_of(rankcast("astra", *FLAGS).stdout)
    # ASTRA-sim adds 1 ns to the total.
    assert "sys[1], GPU time: 5000" in lines
    assert f"sys[1], Compute bound percentage: {400_000 / 5001:.3f}%" in lines
    assert f"sys[1], Average compute utilization: {450_000 / 5001:.3f}%" in lines
    assert f"sys[1], Average memory utilization: {200_000 / 5001:.3f}%" in lines
    assert f"sys[1], Average operation intensity: {33_000 / 5001:.3f}" in lines


def test_trace_enabled_logs_each_issue_and_callback(rankcast):
    nodes = [compute(7, 2, name="two\nlines"), compute(9, 0, after=[7], is_cpu_op=True)]
    write_case(rankcast, [nodes, []], RING | {"trace-enabled": 1})
    rankcast("astra", *FLAGS, "--logging-folder", "out/logs")
    log = lines_of((rankcast.folder / "out/logs/log.log").read_text())
    assert [line for line in log if "tick" in line] == [
        "issue,sys->id=0, tick=0, node->id=7, node->name=two lines, node->type=4",
        "callback,sys->id=0, tick=2000, node->id=7, node->name=two lines, node->type=4",
        "issue,sys->id=0, tick=2000, node->id=9, node->name=n9, node->type=4",
        "callback,sys->id=0, tick=2001, node->id=9, node->name=n9, node->type=4",
    ]
    assert "sys[0], CPU time: 1" in log


def test_a_json_workload_with_tensors_and_every_output(rankcast):
    def layer(id, inputs, outputs):
        tensors = {"inputs": inputs, "outputs": outputs}
        after = [id - 1] if id else []
        fields = {"ID": id, "NodeType": "Compute", "ComputeTime": 1000, "data_deps": after}
        return fields | {"Attributes": tensors}

    graph = [
        layer(0, ["weights", "2048"], ["a", "1024"]),
        layer(1, ["a", "1024", "weights", "2048"], ["b", "512"]),
        layer(2, ["b", "512"], ["c", "3000"]),
    ]
    write_case(rankcast, [[], []], RING | {"track-local-mem": 1})
    workload = {"format": 1, "ngpus": 2, "workload_graph": graph}
    (rankcast.folder / "step.json").write_text(json.dumps(workload))
    outputs = ["--json", "r.json", "--timeline", "t.json", "--report", "r.html"]
    done = rankcast("astra", "--workload-configuration=step.json", *FLAGS[1:], *outputs)
    assert "sys[1] peak memory usage: 3.50 KB" in lines_of(done.stdout)
    events = json.loads((rankcast.folder / "local_mem_trace.1.json").read_text())["traceEvents"]
    levels = [event["args"]["Memory_MB"] * MIB for event in events if event["ph"] == "C"]
    assert levels == [3072, 3584, 3512, 3000]
    assert json.loads((rankcast.folder / "r.json").read_text())["finish_ns"] == 3000
    assert all((rankcast.folder / name).stat().st_size for name in ["t.json", "r.html"])


def test_a_custom_plan_keeps_its_sizes_and_its_sends_last_until_arrival(rankcast):
    write_ranks(rankcast.folder, [[send(0, 1, MIB)], [receive(0, 0, MIB)]], prefix="plan")
    write_case(rankcast, [[collective(1, 64)]] * 2, {"all-reduce-implementation-custom": ["plan"]})
    done = rankcast("astra", *FLAGS)
    assert cycles_of(done) == [HOP, HOP]
    assert "ignore the size" in done.stderr
    assert cycles_of(rankcast("astra", *FLAGS, "--rendezvous-protocol")) == [HOP + 7729] * 2


def test_a_plan_flag_replaces_the_algorithm_where_it_fits(rankcast):
    export = ["--collective", "all_reduce", "--ranks", 4, "--cluster", "switch:4"]
    rankcast("plan", "convert", "ring", "ring.xml", *export)
    direct = RING | {"all-reduce-implementation": ["direct"]}
    write_case(rankcast, [[collective(1, 4 * MIB)]] * 4, direct, topology="FullyConnected")
    assert rankcast.json("astra", *FLAGS)["finish_ns"] == 30 + 2 * HOP + REDUCTION
    result = rankcast.json("astra", *FLAGS, "--plan", "ring.xml")
    assert [plan["source"] for plan in result["plans"]] == ["ring.xml"]
    assert result["finish_ns"] == pytest.approx(RING_OF_FOUR, rel=0.01)

    write_case(rankcast, [[compute(1, 1)]] * 4)
    assert "ring.xml never ran" in rankcast("astra", *FLAGS, "--plan", "ring.xml").stderr


ALL_REDUCE = [[collective(1, 4 * MIB)]] * 4
INCAST = [[receive(1, 1, MIB), receive(2, 2, MIB)], [send(1, 0, MIB)], [send(1, 0, MIB)]]
DIAGONAL = [[send(1, 3, MIB)], [], [], [receive(1, 0, MIB)]]
FLAWS = {
    "no link sharing": (INCAST, {"topology": "Switch"}),
    "each have the whole of a link": (
        ALL_REDUCE,
        {"system": RING | {"preferred-dataset-splits": 2, "active-chunks-per-dimension": 2}},
    ),
    "lowest one only": (DIAGONAL, {"sizes": [2, 2], "system": {}}),
    "does not simulate a broadcast": ([[collective(1, MIB, et.BROADCAST)]] * 2, {}),
    "one collective, send or memory access at a time": (
        [[send(1, 1, MIB), send(2, 2, MIB)], [receive(1, 0, MIB)], [receive(1, 0, MIB)]],
        {},
    ),
    "gives 1 ns to compute": ([[compute(1, 0, num_ops=10**12)]] * 2, {}),
    "pads a collective": ([[collective(1, 1)]] * 4, {}),
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_gives_one_warning_whose_command_works(rankcast, flaw):
    ranks, options = FLAWS[flaw]
    write_case(rankcast, ranks, **options)
    (warning,) = rankcast.json("astra", *FLAGS)["warnings"]
    assert flaw in warning
    rankcast(*warning.split("use: rankcast ")[1].split())


@pytest.mark.parametrize(
    ("nodes", "algorithm", "reason"),
    [
        ([collective(1, MIB)], "halvingDoubling", "needs a power of two, not 6"),
        ([collective(1, MIB)], "doubleBinaryTree", "needs a power of two, not 6"),
        ([collective(1, MIB, et.REDUCE)], "ring", "no algorithm for reduce"),
    ],
)
def test_where_astra_sim_fails_a_built_in_plan_runs(rankcast, nodes, algorithm, reason):
    write_case(rankcast, [nodes] * 6, RING | {"all-reduce-implementation": [algorithm]})
    done = rankcast("astra", *FLAGS)
    assert reason in done.stderr
    # Some link carries at least a sixth of the buffer.
    assert len(cycles_of(done)) == 6 and max(cycles_of(done)) > HOP / 6


@pytest.mark.parametrize("command", [["astra", *FLAGS], RUN])
@pytest.mark.parametrize(
    ("system", "words"),
    [
        ({"local-mem-bandwidth": 1}, ["system.json:1", "local-mem-bandwidth", "local-mem-bw"]),
        ({"all-reduce-implementation": ["rnig"]}, ["'rnig'", "ring"]),
        ({"all-reduce-implementation": ["direct0"]}, ["window of 0"]),
        ({"all-reduce-implementation": ["ring"] * 3}, ["3 algorithms for 2 dimensions"]),
        ({"all-reduce-implementation": ["ring"]}, ["1 algorithm for 2 dimensions"]),
        ({"all-reduce-implementation-custom": ["nope"]}, ["'nope'", "nope.0.et"]),
        ({"preferred-dataset-splits": 0}, ["preferred-dataset-splits"]),
        ({"scheduling-policy": "random"}, ["'random'", "LIFO"]),
    ],
)
def test_a_bad_system_file_is_refused(rankcast, command, system, words):
    write_case(rankcast, ALL_REDUCE, system, sizes=[2, 2])
    assert_refused(rankcast, command, *words, status=2)


def test_the_network_must_have_the_workloads_ranks(rankcast):
    write_case(rankcast, ALL_REDUCE, sizes=[8])
    assert_refused(rankcast, ["astra", *FLAGS], "8 NPUs", "4 ranks")


@pytest.mark.parametrize(("enabled", "time"), [(False, 9000), (0, 9000), (True, 4000), (1, 4000)])
def test_false_means_off(rankcast, enabled, time):
    nodes = [compute(1, 9, num_ops=8_000_000, tensor_size=1000)]
    write_case(rankcast, [nodes] * 2, RING | {"Roofline_Enabled": enabled, "peak-perf": 2})
    assert rankcast.json(*RUN)["finish_ns"] == time
    assert cycles_of(rankcast("astra", *FLAGS)) == [time, time]


def test_run_pays_the_system_files_delay_and_reductions(rankcast):
    write_case(rankcast, ALL_REDUCE, RING | {"all-reduce-implementation": ["RING"], "g": 1, "G": 2})
    expected = 6 * (110 + 976_562.5) + 3 * 3 * MIB / 1000
    assert rankcast.json(*RUN)["finish_ns"] == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(
    ("kind", "times"),
    [
        ("PER_NPU_MEMORY_EXPANSION", [1, 1, 1, 1]),
        ("per_node_memory_expansion", [1, 2, 1, 2]),
        ("MEMORY_POOL", [1, 2, 3, 4]),
    ],
)
def test_remote_memory(rankcast, kind, times):
    write_case(rankcast, [[node(1, et.LOAD, tensor_size=6430)]] * 4)
    figures = {"remote-mem-latency": 50, "remote-mem-bw": 64, "num-npus-per-node": 2}
    (rankcast.folder / "memory.json").write_text(json.dumps({"memory-type": kind} | figures))
    done = rankcast("astra", *FLAGS, "--remote-memory-configuration=memory.json")
    assert cycles_of(done) == [150 * turn for turn in times]
    assert_refused(rankcast, ["astra", *FLAGS], "needs remote memory")
