"""Reading, proving and timing custom plans."""

import gzip
import json

import pytest
from support import chakra
from support.forecasts import assert_refused, finish_times
from support.plans import put_json, ring_xml, swap_xml, time_us

# A thousand bytes take 1 us, and so does crossing a link.
LINKS = "bandwidth=1GB/s,latency=1us"


def save(tmp_path, name, text):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(text)
    return name


def save_et(tmp_path, prefix, ranks, **metadata):
    chakra.write_ranks(tmp_path, ranks, prefix, **metadata)
    return prefix


def swap_et(tmp_path, size, **metadata):
    """Each of two ranks sends and receives at once."""
    ranks = [
        [
            chakra.node(0, chakra.SEND, comm_dst=1 - rank, **size),
            chakra.node(1, chakra.RECEIVE, comm_src=1 - rank, **size),
        ]
        for rank in range(2)
    ]
    return save_et(tmp_path, "swap", ranks, **metadata)


@pytest.mark.parametrize(("proto", "wire"), [("Simple", 15), ("LL", 30), ("LL128", 16)])
def test_a_ring_takes_six_hops_of_a_chunk(rankcast, tmp_path, proto, wire):
    plan = save(tmp_path, "ring.xml", ring_xml(4, proto=proto))
    assert time_us(rankcast, "all_reduce", f"full:4,{LINKS}", 60000, "--plan", plan) == 6 * wire + 6


@pytest.mark.parametrize("channel", ["memory", "port"])
def test_a_put_and_its_signal_take_one_latency(rankcast, tmp_path, channel):
    plan = save(tmp_path, "puts.json", put_json(channel))
    assert time_us(rankcast, "all_gather", f"full:2,{LINKS}", 10000, "--plan", plan) == 5 + 1


def test_a_hang_at_large_sizes_is_a_warning_unless_strict(rankcast, tmp_path):
    plan = save(tmp_path, "swap.xml", swap_xml(4))
    result = rankcast.json("plan", "check", plan)
    assert result["correct"]
    assert result["hangs_above_bytes"] == 8 << 20
    assert "room in the FIFO" in result["warnings"][0]
    assert "hangs above 8 MiB" in rankcast("plan", "check", plan, "--strict", status=1).stdout
    timed = rankcast.json("bench", "all_gather", "-b", "64M", "--plan", plan)
    assert "hangs above 8 MiB" in timed["warnings"][0]


def test_the_collective_is_inferred_or_left_unchecked(rankcast, tmp_path):
    save(tmp_path, "bare.xml", ring_xml(4, coll=None).replace("recv=", "rcv="))
    assert rankcast.json("plan", "check", "bare.xml")["collective"] == "all_reduce"
    rankcast("plan", "check", "bare.xml", "--collective", "alltoall", status=1)
    custom = rankcast("plan", "check", save(tmp_path, "c.xml", ring_xml(4, coll="custom")))
    assert custom.stdout.startswith("UNCHECKED")
    assert "no known postcondition" in custom.stderr
    save(tmp_path, "lost.xml", ring_xml(4, coll=None).replace("rrcs", "rcs", 1))
    assert "no known one" in rankcast("plan", "check", "lost.xml", status=1).stdout


def test_targets_apply_their_loaders_rules(rankcast, tmp_path):
    plan = save(tmp_path, "ring.xml", ring_xml(40))
    rankcast("plan", "check", plan, "--target", "msccl")
    text = rankcast("plan", "check", plan, "--target", "rccl", status=1).stdout
    assert "outofplace" in text
    assert "79, above the limit of 64" in text


def test_a_file_reads_as_people_save_it(rankcast, tmp_path):
    text = '<?xml version="1.0"?>\n<!-- mine -->\n' + ring_xml(3).replace("Simple", "simple")
    (tmp_path / "a.xml").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    (tmp_path / "b.XML.gz").write_bytes(gzip.compress(f"\ufeffLog line\n{text}".encode()))
    for name in ("a.xml", "b.XML.gz"):
        result = rankcast.json("plan", "check", name)
        assert (result["correct"], result["steps"], result["warnings"]) == (True, 15, [])


@pytest.mark.parametrize(
    ("old", "new", "status", "phrases"),
    [
        ("</algo>", "", 2, ["invalid XML"]),
        ('cnt="1"', 'cnt="one"', 2, ["bad.xml:4:1", "cnt is 'one'"]),
        ('srcbuf="o"', 'srcbuf="x"', 2, ["unknown buffer 'x'"]),
        ('cnt="1"', 'cnt="1" cnt="2"', 2, ["twice"]),
        ("Simple", "Simpel", 2, ["Simpel"]),
        ("allreduce", "allreduse", 2, ["allreduce"]),
        ("<algo ", '<algo rankcast="2" ', 2, ["newer Rankcast"]),
        ('type="s"', 'type="ra"', 1, ["'ra'"]),
        ('ngpus="3"', 'ngpus="4"', 1, ["ngpus is 4"]),
        ('send="1"', 'send="-1"', 1, ["gpu 0 tb 0 step 0 (s)", "no send peer"]),
        ('type="rrcs"', 'type="rcs"', 1, ["postcondition", "should be the sum"]),
    ],
)
def test_bad_xml_is_refused_with_its_place(rankcast, tmp_path, old, new, status, phrases):
    plan = save(tmp_path, "bad.xml", ring_xml(3).replace(old, new, 1))
    assert_refused(rankcast, ["bench", "all_reduce", "--plan", plan], *phrases, status=status)


@pytest.mark.parametrize(
    ("edit", "status", "phrase"),
    [
        (lambda ops: [ops[0], ops[3], ops[2]], 1, "waits for a signal from gpu 1"),
        (lambda ops: ops[1:], 1, "never written"),
        (lambda ops: [ops[0], *ops[2:3]], 0, "can finish before"),
        (lambda ops: [ops[0] | {"name": "putt"}], 2, "put"),
        (lambda ops: [ops[0] | {"name": "get"}], 1, "wrong kind of buffer"),
        (lambda ops: [ops[2] | {"channel_ids": [3]}], 1, "is 3"),
    ],
)
def test_faults_in_one_sided_plans(rankcast, tmp_path, edit, status, phrase):
    done = rankcast("plan", "check", save(tmp_path, "p.json", put_json(edit=edit)), status=status)
    assert phrase in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("size", "metadata", "expected"),
    [
        ({"comm_size": 1000}, {}, 1 + 1),
        ({"comm_size": 1000}, {"coll_size": 2000}, 4 + 1),
        ({"msg_chunk_cnt": 1, "total_chunk_cnt": 1}, {}, 4 + 1),
        ({"msg_chunk_cnt": 1, "total_chunk_cnt": 2}, {}, 4 + 1),
    ],
)
def test_chakra_plans_scale_where_they_can(rankcast, tmp_path, size, metadata, expected):
    plan = swap_et(tmp_path, size, collective="allgather", **metadata)
    assert time_us(rankcast, "all_gather", f"full:2,{LINKS}", 8000, "--plan", plan) == expected
    warnings = "".join(rankcast.json("plan", "check", plan)["warnings"])
    assert "unchecked" in warnings
    assert ("recorded sizes" in warnings) == (expected == 2)


def test_run_chooses_by_collective_ranks_and_size(rankcast, tmp_path):
    nodes = [chakra.collective(0, 4000), chakra.collective(1, 40000, after=[0])]
    workload = save_et(tmp_path, "w", [nodes] * 4)
    save(tmp_path, "plans/a.xml", ring_xml(3, name="three"))
    save(tmp_path, "plans/b.xml", ring_xml(4, name="small", proto="LL", maxBytes=40000))
    save(tmp_path, "plans/c.xml", ring_xml(4, name="any"))
    save(tmp_path, "plans/d.json", put_json())
    save(tmp_path, "plans/result.json", "{}")
    assert finish_times(rankcast, workload, "--plan", "plans", ranks=4) == [12000 + 60000] * 4
    text = rankcast("run", workload, "--plan", "plans").stdout
    assert "a.xml did not run: it is for 3 ranks" in text
    assert "d.json did not run: there was no all_gather" in text


def test_a_node_or_a_system_file_names_its_plan(rankcast, tmp_path):
    save(tmp_path, "ll.xml", ring_xml(4, proto="LL"))
    named = save_et(
        tmp_path, "n", [[chakra.collective(0, 4000, custom_comm_plan_file="ll.xml")]] * 4
    )
    assert finish_times(rankcast, named, ranks=4) == [12000] * 4
    rankcast("plan", "convert", "ll.xml", "ll.et", "--size", "1M")
    plain = save_et(tmp_path, "w", [[chakra.collective(7, 4000)]] * 4)
    save(tmp_path, "nodes.yml", "7: ll\n")
    for keys in (
        {"all-reduce-implementation-custom": ["ll"]},
        {"per-node-custom-implementation": "nodes.yml"},
    ):
        system = save(tmp_path, "system.json", json.dumps(keys))
        assert finish_times(rankcast, plain, "--system", system, ranks=4) == [12000] * 4


def test_bench_names_the_winner(rankcast, tmp_path):
    flags = ["--plan", save(tmp_path, "ring.xml", ring_xml(4)), "--algorithm", "halving-doubling"]
    flags += ["--cluster", f"full:4,{LINKS}", "-b", 4000]
    rows = rankcast.json("bench", "all_reduce", *flags)["rows"]
    assert [(row["time_us"], row["best"]) for row in rows] == [(6 + 6, False), (6 + 4, True)]


def test_show_counts_steps_bytes_and_depth(rankcast, tmp_path):
    plan = save(tmp_path, "ring.xml", ring_xml(4))
    shown = rankcast.json("plan", "show", plan, "--size", 4000)
    assert (shown["depth_steps"], shown["depth_hops"]) == (7, 6)
    assert [(rank["steps"], rank["sent_bytes"]) for rank in shown["by_rank"]] == [(7, 6000)] * 4
    assert shown["connections"][3] == {
        "from": 3,
        "to": 0,
        "channel": 0,
        "transfers": 6,
        "bytes": 6000,
    }
    assert "0-3" in rankcast("plan", "show", plan).stdout


def test_bench_heads_plans_that_share_a_name_with_their_files(rankcast, tmp_path):
    flags = []
    for proto in ("Simple", "LL"):
        flags += ["--plan", save(tmp_path, f"{proto}.xml", ring_xml(4, proto=proto))]
    result = rankcast.json("bench", "all_reduce", "--cluster", "full:4", "-b", "1M", *flags)
    assert [row["candidate"] for row in result["rows"]] == ["Simple.xml", "LL.xml"]
    assert result["warnings"] == []


def test_bench_warns_of_a_contest_between_rank_counts(rankcast, tmp_path):
    flags = []
    for ranks in (3, 4):
        flags += ["--plan", save(tmp_path, f"{ranks}.xml", ring_xml(ranks))]
    result = rankcast.json("bench", "all_reduce", "--cluster", "full:4", "-b", "1M", *flags)
    assert "3.xml runs on 3 ranks and 4.xml on 4" in result["warnings"][0]


def test_bench_refuses_a_root_that_the_plan_does_not_have(rankcast):
    rankcast("plan", "convert", "ring", "b.xml", "--collective", "broadcast", "--root", 1)
    bench = ["bench", "broadcast", "-b", "1K", "--plan", "b.xml", "--root"]
    rankcast(*bench, 1)
    assert_refused(rankcast, [*bench, 2], "b.xml", "root is 1, and --root is 2", status=2)


def test_the_xml_in_a_chakra_plan_does_not_hide_a_deadlock_of_its_nodes(rankcast, tmp_path):
    def check(after, status):
        ranks = [
            [chakra.receive(0, 1 - rank, 8), chakra.send(1, 1 - rank, 8, after=after)]
            for rank in range(2)
        ]
        plan = save_et(tmp_path, "swap", ranks, input_file=swap_xml(1))
        return rankcast("plan", "check", plan, status=status).stdout

    assert check([], 0).startswith("OK")
    assert "deadlock" in check([0], 1)


def test_a_missing_plan_of_a_node_says_who_named_it(rankcast, tmp_path):
    ranks = [[chakra.collective(0, 8, custom_comm_plan_file="gone.xml")]] * 2
    workload = save_et(tmp_path, "w", ranks)
    assert_refused(rankcast, ["run", workload], "gone.xml", "custom_comm_plan_file", status=2)


@pytest.mark.parametrize(
    "command",
    [
        ["plan", "convert", "ring.xml", "out.json"],
        ["plan", "synth", "all_gather", "--cluster", "ring:4", "-o", "./out.json"],
    ],
)
def test_a_result_does_not_replace_the_plan_just_written(rankcast, tmp_path, command):
    save(tmp_path, "ring.xml", ring_xml(4))
    assert_refused(rankcast, [*command, "--json", "out.json"], "is also the file of", status=2)
    assert not (tmp_path / "out.json").exists()
