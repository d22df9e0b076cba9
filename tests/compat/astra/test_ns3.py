"""`rankcast astra` as ASTRA-sim's ns-3 back end."""

import json
import re
import subprocess

import pytest
from support.chakra import collective, compute, receive, send, write_ranks
from support.forecasts import assert_refused

FLAGS = [
    "--workload-configuration=w",
    "--system-configuration=system.json",
    "--network-configuration=config.txt",
    "--logical-topology-configuration=logical.json",
]
MIB = 1 << 20
CONFIG = {
    "TOPOLOGY_FILE": "topology.txt",
    "CC_MODE": 12,
    "L2_ACK_INTERVAL": 1,
    "BUFFER_SIZE": 32,
    "QLEN_MON_FILE": "qlen.txt",
}
DCQCN = {
    "CC_MODE": 1,
    "EWMA_GAIN": 0.004,
    "RP_TIMER": 50,
    "HAS_WIN": 0,
    "KMIN_MAP": "1 400000000000 100",
    "KMAX_MAP": "1 400000000000 4000",
    "PMAX_MAP": "1 400000000000 0.01",
}


def write_case(rankcast, ranks, links=None, switches=1, **config):
    """By default the hosts share one switch, by links of 400 Gb/s and 500 ns."""
    hosts = len(ranks)
    links = links or [(host, hosts, 0) for host in range(hosts)]
    files = {
        "system.json": json.dumps({"all-reduce-implementation": ["ring"], "local-mem-bw": 1000}),
        "logical.json": json.dumps({"logical-dims": [str(hosts)]}),
        "config.txt": "".join(f"{key} {value}\n" for key, value in {**CONFIG, **config}.items()),
        "topology.txt": f"{hosts + switches} {switches} {len(links)}\n"
        + " ".join(str(hosts + switch) for switch in range(switches))
        + "".join(f"\n{a} {b} 400Gbps 0.0005ms {loss}" for a, b, loss in links),
    }
    for name, text in files.items():
        (rankcast.folder / name).write_text(text)
    for stale in rankcast.folder.glob("w.*.et"):
        stale.unlink()
    write_ranks(rankcast.folder, ranks)


def incast(senders, size):
    receives = [receive(sender, sender, size) for sender in range(1, senders + 1)]
    return [receives, *[[send(1, 0, size)]] * senders]


def finish_of(done):
    return max(map(int, re.findall(r"finished, (\d+) cycles", done.stdout)))


def lines_of(rankcast, name):
    return (rankcast.folder / name).read_text().splitlines()


def test_a_lone_message_and_the_files_that_tell_of_it(rankcast):
    write_case(rankcast, incast(1, MIB))
    done = rankcast("astra", *FLAGS)
    # 1,049 packets of 21 ns, the last one's 12 ns, two ACKs of 1 ns, and four delays.
    assert finish_of(done) == 1049 * 21 + 12 + 2 + 2000 == 24043
    assert "maxRtt=2040 maxBdp=102000\n" in done.stdout
    unloaded = 2040 + (MIB + 48 * 1049) // 50
    assert lines_of(rankcast, "fct.txt") == [
        f"0b000101 0b000001 10000 100 {MIB} 0 24043 {unloaded}"
    ]
    assert lines_of(rankcast, "pfc.txt") == []
    assert "no congestion control" in done.stderr
    assert "--network-model packet" in done.stderr
    assert finish_of(rankcast("astra", *FLAGS, "--engine", "reference")) == 24043


def test_a_link_with_the_name_of_that_program_runs_it(rankcast):
    write_case(rankcast, incast(1, MIB))
    command = [rankcast.path.with_name("ns3.42-AstraSimNetwork-default"), *FLAGS]
    done = subprocess.run(command, cwd=rankcast.folder, capture_output=True, text=True, check=True)
    assert finish_of(done) == 24043


def test_pauses_and_queues_are_listed(rankcast):
    write_case(rankcast, incast(2, MIB), HAS_WIN=0, BUFFER_SIZE=1)
    rankcast("astra", *FLAGS)
    frames = [line.split() for line in lines_of(rankcast, "pfc.txt")]
    assert {tuple(frame[1:]) for frame in frames} == {
        (host, "0", "1", kind) for host in "12" for kind in "01"
    }
    assert [int(frame[0]) for frame in frames] == sorted(int(frame[0]) for frame in frames)
    # From 521 ns on, two packets arrive and one leaves each 21 ns.
    assert lines_of(rankcast, "qlen.txt")[:2] == [
        f"time 600 3 j 1 {4 * 1036}",
        f"time 700 3 j 1 {9 * 1036}",
    ]


def test_the_seed_changes_the_marks_alone(rankcast):
    write_case(rankcast, incast(4, 2 * MIB), **DCQCN)
    first, again, other = (
        rankcast.json("astra", *FLAGS, f"--RngRun={seed}")["packets"] for seed in (1, 1, 2)
    )
    assert first == again != other
    assert first["hops"] == other["hops"]


def test_what_hangs_or_wraps_there_ends_here(rankcast):
    write_case(rankcast, incast(1, 0))
    assert finish_of(rankcast("astra", *FLAGS)) == 2004

    write_case(rankcast, incast(1, 4097 * MIB), PACKET_PAYLOAD_SIZE=64964, HAS_WIN=0)
    assert finish_of(rankcast("astra", *FLAGS)) > 4097 * MIB / 50

    write_case(rankcast, incast(8, MIB), HAS_WIN=0, BUFFER_SIZE=1, HEADROOM_FACTOR=1)
    done = rankcast("astra", *FLAGS)
    assert len(lines_of(rankcast, "fct.txt")) == 8
    assert "dropped" in done.stderr

    ring = [(host, (host + 1) % 4, 0) for host in range(4)]
    write_case(rankcast, [[collective(1, MIB)]] * 4, ring, switches=0)
    rankcast("astra", *FLAGS)
    assert len(lines_of(rankcast, "fct.txt")) == 4 * 6


@pytest.mark.parametrize("rewinds", [0, 1])
def test_a_lossy_link_sends_again(rankcast, rewinds):
    links = [(0, 2, 0.01), (1, 2, 0)]
    write_case(rankcast, incast(1, MIB), links, L2_BACK_TO_ZERO=rewinds, L2_CHUNK_SIZE=4000)
    packets = rankcast.json("astra", *FLAGS)["packets"]
    assert packets["resent"] > packets["drops"] > 0


def test_traffic_avoids_a_link_that_is_down(rankcast):
    # The direct link between the two edge switches fails 2 s and 1 us into the run.
    links = [(0, 2, 0), (1, 3, 0), (2, 3, 0), (2, 4, 0), (4, 3, 0)]
    sender = [send(1, 1, 1000), compute(2, 3_000_000), send(3, 1, 1000, after=[2])]
    receiver = [receive(1, 0, 1000), receive(2, 0, 1000, after=[1])]
    write_case(rankcast, [sender, receiver], links, switches=3, LINK_DOWN="1 2 3")
    rankcast("astra", *FLAGS)
    assert [int(line.split()[6]) for line in lines_of(rankcast, "fct.txt")] == [3 * 1022, 4 * 1022]


def test_a_link_that_is_down_and_has_no_alternative_is_an_error(rankcast):
    sender = [compute(1, 2_000_000), send(2, 1, MIB, after=[1])]
    write_case(rankcast, [sender, [receive(1, 0, MIB)]], LINK_DOWN="5 0 2")
    done = rankcast("astra", *FLAGS, status=None)
    assert done.returncode != 0
    assert "gpu0" in done.stderr


@pytest.mark.parametrize(
    ("config", "phrases"),
    [
        ({"BUFFER_SIZE": "large"}, ["config.txt:4", "BUFFER_SIZE", "'large'"]),
        ({"BUFFER_SIZE": 1, "HEADROOM_FACTOR": 30}, ["headroom", "raise BUFFER_SIZE"]),
        ({"CC_MODE": 1}, ["KMIN_MAP", "400000000000"]),
        ({"KMIN_MAP": "2 400000000000 100"}, ["KMIN_MAP lacks a value"]),
        ({"CC_MODE": 7, "RATE_AI": "fast"}, ["config.txt:6", "'fast'"]),
        ({"TOPOLOGY_FILE": "nowhere.txt"}, ["config.txt:1", "nowhere.txt"]),
        ({"LINK_DOWN": "5 0 1"}, ["LINK_DOWN", "no link joins"]),
        ({"FCT_OUTPUT_FILE": "topology.txt"}, ["topology.txt"]),
    ],
)
def test_mistakes_are_named_and_leave_old_results(rankcast, config, phrases):
    write_case(rankcast, incast(1, MIB), **config)
    (rankcast.folder / "fct.txt").write_text("old")
    assert_refused(rankcast, ["astra", *FLAGS], *phrases)
    assert lines_of(rankcast, "fct.txt") == ["old"]


def test_a_misspelt_key_and_a_missing_flag_are_named(rankcast):
    write_case(rankcast, incast(1, MIB), HAS_WINDOW=0)
    assert "'HAS_WINDOW' is skipped" in rankcast("astra", *FLAGS).stderr
    assert_refused(rankcast, ["astra", *FLAGS[:3]], "--logical-topology-configuration")
