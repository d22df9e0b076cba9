"""What thread blocks, slices, slots and the proxy cost. Times are in us, and derived by hand."""

import json

import pytest
from support.plans import STEP

LAUNCH = 3
BLOCKS = {"send_rate": "10GB/s", "receive_rate": "20GB/s"}


def cluster(rankcast, link="100GB/s", nic="50GB/s", gpus=2, **library):
    """Nodes whose routes take 1 us inside, and 2 us between the same GPUs of two."""
    inside = {"between": ["gpu*", "hub"], "bandwidth": link, "latency": "0.5us"}
    description = {
        "costs": {"launch": f"{LAUNCH}us"},
        "nodes": {"gpus": gpus, "nics": gpus, "switches": ["hub"], "links": [inside]},
        "fabric": {"shape": "fat-tree", "rails": True, "bandwidth": nic, "latency": "1us"},
        "library": {"tuning": "hopper", **library},
    }
    (rankcast.folder / "c.yaml").write_text(json.dumps(description))
    return "c.yaml"


def chain(rankcast, kinds, blocks=1, protocol="Simple"):
    """A broadcast in place, in which rank i has one step of kinds[i] on each block."""
    lines = [
        f'<algo name="chain" proto="{protocol}" nchannels="{blocks}" nchunksperloop="{blocks}" '
        f'ngpus="{len(kinds)}" coll="broadcast" inplace="1">'
    ]
    for rank, kind in enumerate(kinds):
        lines.append(f'<gpu id="{rank}" i_chunks="{blocks}" o_chunks="{blocks}" s_chunks="0">')
        send = rank + 1 if "s" in kind else -1
        for block in range(blocks):
            lines.append(f'<tb id="{block}" send="{send}" recv="{rank - 1}" chan="{block}">')
            lines += [STEP.format(0, kind, "o", block, "o", block, 1), "</tb>"]
        lines.append("</gpu>")
    (rankcast.folder / "p.xml").write_text("\n".join([*lines, "</algo>"]))
    return "p.xml"


def timed(rankcast, spec, plan, size):
    result = rankcast.json("bench", "broadcast", "--cluster", spec, "--plan", plan, "-b", size)
    return pytest.approx(result["rows"][0]["time_us"], rel=1e-4), result["rows"][0]["bound"]


@pytest.mark.parametrize(
    ("blocks", "time", "bound"),
    [
        # The bytes leave, take the latency, and the second of two pieces is received.
        (1, LAUNCH + 160 + 1 + 40, "blocks"),
        (4, LAUNCH + 40 + 1 + 10, "blocks"),
        (16, LAUNCH + 16 + 1 + 2.5, "link"),
    ],
)
def test_blocks_add_their_rates_until_the_link_is_full(rankcast, blocks, time, bound):
    spec = cluster(rankcast, simple=BLOCKS)
    assert timed(rankcast, spec, chain(rankcast, ["s", "r"], blocks), 1_600_000) == (time, bound)


def test_each_slice_has_a_cost_and_a_sent_one_a_fence(rankcast):
    spec = cluster(rankcast, fence="2us", simple=BLOCKS | {"slice": "1us", "startup": "4us"})
    time, _ = timed(rankcast, spec, chain(rankcast, ["s", "r"]), 1_000_000)
    assert time == LAUNCH + 4 + 2 * (1 + 2 + 50) + 1 + (1 + 25)


def test_a_fused_step_is_one_pass_under_simple_and_two_under_ll(rankcast):
    spec = cluster(rankcast, gpus=3, simple=BLOCKS, ll=BLOCKS)
    time, _ = timed(rankcast, spec, chain(rankcast, ["s", "rcs", "r"]), 20_000)
    # Two pieces, each sent in 1 us and received in 0.5.
    assert time == LAUNCH + 1 + 1 + 2 * 1 + 1 + 0.5
    time, _ = timed(rankcast, spec, chain(rankcast, ["s", "rcs", "r"], protocol="LL"), 20_000)
    # Four pieces, each sent in 0.5 us and received in 0.25.
    assert time == LAUNCH + 0.5 + 1 + 4 * (0.25 + 0.5) + 1 + 0.25


def test_a_connection_passes_its_slots_in_each_round_trip(rankcast):
    spec = cluster(rankcast, gpus=1, nic="1000GB/s", simple={"network_hop": "98us"})
    plan = chain(rankcast, ["s", "r"])
    time, bound = timed(rankcast, spec, plan, "400M")
    longer, _ = timed(rankcast, spec, plan, "800M")
    # Four slices of 1 MiB in each 100 us.
    assert (longer.expected - time.expected, bound) == (pytest.approx(100 * 100), "slots")


@pytest.mark.parametrize("blocks", [1, 4])
def test_the_blocks_of_a_gpu_share_its_proxy(rankcast, blocks):
    spec = cluster(rankcast, gpus=1, nic="1000GB/s", simple={"proxy": "20us"})
    plan = chain(rankcast, ["s", "r"], blocks)
    time, _ = timed(rankcast, spec, plan, "400M")
    longer, _ = timed(rankcast, spec, plan, "800M")
    assert longer.expected - time.expected == pytest.approx(400 * 20)


def test_one_thread_sets_a_floor_and_leaves_long_calls_alone(rankcast):
    spec = cluster(rankcast, host_issue="10us", simple=BLOCKS)
    plan = chain(rankcast, ["s", "r"])
    assert timed(rankcast, spec, plan, 40_000)[0] == LAUNCH + 4 + 1 + 1
    assert timed(rankcast, spec + ":one-thread=true", plan, 40_000)[0] == 2 * 10
    assert timed(rankcast, spec + ":one-thread=true", plan, 1_600_000)[0] == LAUNCH + 201


@pytest.mark.parametrize(("ranks", "channels"), [(2, 16), (4, 8), (8, 4)])
def test_a_traces_sends_take_what_sendrecv_does(rankcast, ranks, channels):
    spec = cluster(rankcast, link="400GB/s", gpus=8, simple=BLOCKS, p2p={"slice": "2us"})
    size = 2**24
    # NCCL's 32 channels are divided among the ranks, and carry slices of 512 KiB.
    expected = LAUNCH + size / channels / 10e3 + size / channels / 2**19 * 2 + 1 + 2**19 / 20e3
    bench = rankcast.json("bench", "sendrecv", "--cluster", spec, "--ranks", ranks, "-b", size)
    assert bench["rows"][0]["time_us"] == pytest.approx(expected, rel=1e-4)
    nodes = [
        {"ID": 0, "NodeType": "Send", "PeerOffset": 1, "CommSize": size},
        {"ID": 1, "NodeType": "Receive", "PeerOffset": -1, "CommSize": size},
    ]
    (rankcast.folder / "w.json").write_text(json.dumps({"ngpus": ranks, "workload_graph": nodes}))
    finish = rankcast.json("run", "w.json", "--cluster", spec)["finish_ns"]
    assert finish / 1000 == pytest.approx(expected, rel=1e-4)


def test_an_older_library_section_takes_its_generations_blocks(rankcast):
    plan = chain(rankcast, ["s", "r"])
    spec = cluster(rankcast, relay_efficiency=0.7, simple={"node_efficiency": 0.9})
    result = rankcast.json("bench", "broadcast", "--cluster", spec, "--plan", plan, "-b", "1G")
    assert "relay_efficiency, simple.node_efficiency" in result["warnings"][0]
    assert result["rows"][0]["algbw_gb_s"] == pytest.approx(24, rel=0.15)


def test_an_older_plans_pricing_changes_nothing(rankcast):
    spec = cluster(rankcast, simple=BLOCKS)
    path = rankcast.folder / chain(rankcast, ["s", "r"])
    marks = '<algo rankcast="1" rankcast_pricing="nccl:ring/simple"'
    path.write_text(path.read_text().replace("<algo", marks))
    assert timed(rankcast, spec, "p.xml", 1_600_000)[0] == LAUNCH + 160 + 1 + 40
    assert "export it again" in rankcast("plan", "check", "p.xml").stderr
