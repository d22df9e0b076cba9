"""`--network-model packet`: the cluster's transport section, and what a run tells of packets."""

import json
from pathlib import Path

import pytest
from support.forecasts import assert_refused
from support.workloads import collective, compute, message, write_workload

EXAMPLE = Path(__file__).resolve().parents[3] / "examples/packets"
PACKETS = ["--network-model", "packet"]
VICTIM = ["run", EXAMPLE / "victim.json", "--cluster", EXAMPLE / "cluster.yaml"]
PRESETS = ["aws-p4d", "aws-p5", "dgx-1", "dgx-a100", "dgx-b200", "dgx-h100", "mi300x"]


def write_cluster(rankcast, base, transport):
    (rankcast.folder / "cluster.yaml").write_text(f"base: {base}\ntransport: {transport}\n")
    return ["--cluster", "cluster.yaml", *PACKETS]


def one_message(rankcast, size):
    nodes = [message(1, "Send", 0, 1, size), message(2, "Recv", 1, 0, size)]
    return write_workload(rankcast.folder, 2, nodes)


def test_the_transport_sets_the_size_of_packets(rankcast):
    flags = write_cluster(
        rankcast, "switch:2,bandwidth=1GB/s,latency=1us", "{payload: 1000 B, header: 100 B}"
    )
    result = rankcast.json("run", one_message(rankcast, 5000), *flags)
    assert result["finish_ns"] == 6 * 1100 + 2000
    assert result["packets"]["hops"] == 2 * (5 + 1)
    assert set(result["packets"]["message_times"].values()) == {1, 8600}
    assert rankcast.json("run", "step.json", "--cluster", "cluster.yaml")["packets"] is None


@pytest.mark.parametrize("preset", PRESETS)
# An all-to-all is sprayed, since hashed paths would collide.
@pytest.mark.parametrize(
    ("kind", "protocol"), [("AllReduce", "roce"), ("AllToAll", "ultra-ethernet")]
)
def test_the_defaults_give_about_the_flow_time_on_every_preset(rankcast, preset, kind, protocol):
    step = write_workload(rankcast.folder, 16, [collective(1, kind, "32MiB")])
    flow = rankcast.json("run", step, "--cluster", preset)["finish_ns"]
    result = rankcast.json(
        "run", step, *write_cluster(rankcast, preset, f"{{protocol: {protocol}}}")
    )
    assert 0.9 * flow <= result["finish_ns"] <= 1.2 * flow
    assert result["packets"]["hops"] > 0
    assert result["packets"]["drops"] == 0


def test_fast_paths_change_nothing(rankcast):
    nodes = [collective(1, "AllToAll", "2MiB"), collective(2, "AllReduce", "8MiB", 1)]
    step = write_workload(rankcast.folder, 32, nodes)
    run = ["run", step, "--cluster", "dgx-h100:leaf=2,oversubscription=2", *PACKETS]
    fast = rankcast.json(*run)
    assert fast["counters"]["packet_batches"] > 0
    for flags in (["--disable-fast-paths", "batch-packets"], ["--engine", "reference"]):
        plain = rankcast.json(*run, *flags)
        assert (plain["ranks"], plain["packets"]) == (fast["ranks"], fast["packets"])
        assert plain["counters"]["packet_batches"] == 0


def test_a_repeated_collective_is_simulated_once(rankcast):
    nodes = [collective(1, "AllReduce", "8MiB")]
    for id in range(2, 12, 2):
        nodes += [compute(id, 20_000_000, id - 1), collective(id + 1, "AllReduce", "8MiB", id)]
    run = ["run", write_workload(rankcast.folder, 16, nodes), *PACKETS]
    fast = rankcast.json(*run)
    plain = rankcast.json(*run, "--disable-fast-paths", "reuse-packets,packet-trains")
    assert (plain["ranks"], plain["packets"]) == (fast["ranks"], fast["packets"])
    assert fast["counters"]["reused_packet_episodes"] >= 5
    assert (
        plain["counters"]["reused_packet_episodes"] == plain["counters"]["packets_in_trains"] == 0
    )


def test_steady_states_are_skipped_only_when_asked(rankcast):
    flags = write_cluster(rankcast, "switch:2", "{congestion_control: hpcc}")
    run = ["run", one_message(rankcast, "256MiB"), *flags]
    exact, rough = rankcast.json(*run), rankcast.json(*run, "--skip-steady-states")
    assert exact["packets"]["skipped_ns"] == 0
    assert rough["packets"]["skipped_ns"] > exact["finish_ns"] / 2
    assert rough["finish_ns"] == pytest.approx(exact["finish_ns"], rel=0.01)
    assert "approximate" in rankcast(*run, "--skip-steady-states").stdout
    assert_refused(rankcast, ["run", "step.json", "--skip-steady-states"], "only the packet model")


@pytest.mark.parametrize("protocol", ["roce", "ultra-ethernet"])
def test_a_message_whose_nic_fails_goes_on_by_another(rankcast, protocol):
    (rankcast.folder / "cluster.yaml").write_text(
        f"base: dgx-h100:nodes=2\ntransport: {{protocol: {protocol}}}\n"
        "overrides: [{at: node0/nic0, down: true, time: 500 us}]\n"
    )
    nodes = [message(1, "Send", 0, 8, "64MiB"), message(2, "Recv", 8, 0, "64MiB")]
    run = ["run", write_workload(rankcast.folder, 16, nodes), "--cluster", "cluster.yaml"]
    result = rankcast.json(*run, *PACKETS)
    assert result["counters"]["rerouted_transfers"] == 1
    assert result["finish_ns"] == pytest.approx(rankcast.json(*run)["finish_ns"], rel=0.05)


def test_a_victim_of_pauses_is_traced_to_the_congested_port(rankcast):
    flow = rankcast.json(*VICTIM)["ranks"][7]["finish_ns"]
    result = rankcast.json(*VICTIM, *PACKETS)
    assert result["ranks"][7]["finish_ns"] > 3 * flow
    packets = result["packets"]
    assert packets["congested_ports"][0]["port"] == "left -> gpu0"
    assert packets["congested_ports"][0]["pauses_caused"] == packets["pauses"]
    causes = {port["port"]: port["cause"] for port in packets["paused_ports"]}
    assert causes["gpu12 -> right"] == "left -> gpu0"
    assert "because of left -> gpu0" in rankcast(*VICTIM, *PACKETS).stdout


def test_the_timeline_and_the_report_show_queues_and_pauses(rankcast):
    packets = rankcast.json(*VICTIM, *PACKETS, "--timeline", "t.json", "--report", "r.html")[
        "packets"
    ]
    events = json.loads((rankcast.folder / "t.json").read_text())["traceEvents"]
    pauses = [event for event in events if event.get("cat") == "pause"]
    assert len(pauses) == packets["pauses"]
    assert {event["name"] for event in pauses} == {"paused for left -> gpu0"}
    queue = [e["args"]["KiB"] for e in events if e["name"] == "Queue (KiB) at left -> gpu0"]
    peak = packets["congested_ports"][0]["peak_queue_bytes"]
    assert max(queue) == pytest.approx(peak / 1024, rel=0.02)
    assert queue[-1] == 0
    assert '"port_heat"' in (rankcast.folder / "r.html").read_text()


@pytest.mark.parametrize(
    ("transport", "phrases"),
    [
        ("{congestion_control: dcqn}", ["cluster.yaml:2", "'dcqn'", "dcqcn"]),
        ("{congestion_control: {name: hpcc, target_lode: 1}}", ["'target_lode'", "target_load"]),
        ("{congestion_control: {name: dctcp, gain: 2}}", ["gain is '2'", "from 0 to 1"]),
        ("{congestion_control: {name: dcqcn, increase_interval: 55}}", ["'55'"]),
        ("{spraying: reps}", ["spraying is for the protocol ultra-ethernet"]),
        ("{payload: 1 MiB}", ["payload", "63 KiB"]),
        ("{ecn: {min: 2 MB, max: 1 MB}}", ["max is '1 MB'"]),
        ("{buffer: 64 KiB}", ["headroom", "raise buffer"]),
        ("{bufer: 1 MiB}", ["'bufer'", "buffer"]),
    ],
)
def test_mistakes_in_the_transport_are_named(rankcast, transport, phrases):
    flags = write_cluster(rankcast, "switch:2", transport)
    assert_refused(rankcast, ["run", one_message(rankcast, 1), *flags], *phrases)
