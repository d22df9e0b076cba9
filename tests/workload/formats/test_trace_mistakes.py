"""Ordinary mistakes in a trace, and odd traces that are valid."""

import json

import pytest
from support import chakra as et
from support.chakra import collective, compute, node, receive, send, write_ranks
from support.forecasts import assert_refused, finish_times, warnings_of

# Each rank's nodes, the exit status, and what the message must say.
REFUSED = {
    "cycle": (
        [[compute(1, 5), compute(2, 5, after=[3]), compute(3, 5, after=[2])]],
        1,
        ["w.0.et", "cycle", "node 2 'n2' depends on node 3", "node 3 'n3' depends on node 2"],
    ),
    "own dependency": ([[compute(1, 5, after=[1])]], 1, ["cycle of 1 node"]),
    "dangling": ([[compute(2, 5, after=[99])]], 1, ["node 2 'n2' depends on 99, which is absent"]),
    "duplicate id": ([[compute(1, 5), compute(1, 6)]], 1, ["id 1 occurs twice"]),
    "undefined group": ([[collective(1, 8, pg_name="dp")]] * 2, 2, ["group 'dp'", "--groups"]),
    "absent member": ([[collective(1, 8)], [compute(1, 1)]], 1, ["w.1.et", "rank 1 never joins"]),
    "absent first member": ([[], [collective(1, 8)]], 1, ["rank 0 never joins"]),
    "sizes differ": (
        [[collective(1, 8)], [collective(5, 9)]],
        1,
        ["rank 0, node 1 'n1': all_reduce of 8 bytes", "rank 1, node 5 'n5': all_reduce of 9"],
    ),
    "order differs": (
        [[collective(1, 8), collective(2, 9)], [collective(1, 9), collective(2, 8)]],
        1,
        ["ranks 0 and 1", "number 1", "8 bytes", "9 bytes"],
    ),
    "kinds differ": (
        [[collective(1, 8, et.ALL_GATHER)], [collective(1, 8, et.REDUCE_SCATTER)]],
        1,
        ["ranks 0 and 1", "all_gather", "reduce_scatter"],
    ),
    "root outside": ([[collective(1, 8, et.REDUCE, comm_root=2)]] * 2, 1, ["root 2", "2 members"]),
    "message sizes": ([[send(1, 1, 8)], [receive(1, 0, 9)]], 1, ["send of 8", "receive of 9"]),
    "silent sender": ([[], [receive(4, 0, 8)]], 1, ["node 4", "rank 0 never sends"]),
    "other tag": ([[send(1, 1, 8, comm_tag=1)], [receive(1, 0, 8, comm_tag=2)]], 1, ["tag 2"]),
    "absent peer": ([[send(1, 2, 8)], []], 1, ["names rank 2", "ends at rank 1"]),
    "another's send": ([[send(1, 1, 8, comm_src=1)], []], 2, ["comm_src = 1"]),
    "no size": ([[node(2, et.COLLECTIVE, comm_type=0)]], 2, ["w.0.et", "node 2", "no comm_size"]),
    "no type": ([[node(2, et.COLLECTIVE, comm_size=8)]], 2, ["no comm_type"]),
    "no peer": ([[node(2, et.SEND, comm_size=8)]], 2, ["no comm_dst"]),
    "negative size": ([[collective(1, -8)]], 2, ["comm_size = -8"]),
    "unknown collective": ([[collective(1, 8, 42)]], 2, ["comm_type = 42"]),
    "unknown node type": ([[node(1, 9)]], 2, ["unknown type 9"]),
    "endless duration": ([[compute(1, 2**63)]], 2, ["duration_micros"]),
    "no remote memory": ([[node(1, et.LOAD, tensor_size=8)]], 2, ["remote memory"]),
    "deadlock": (
        [[receive(1, 1 - rank, 8), send(2, 1 - rank, 8, after=[1])] for rank in range(2)],
        1,
        ["deadlock"],
    ),
}

# Each rank's nodes, and when each finishes if a byte takes a nanosecond.
FINISHED = {
    "idle rank": ([[], [compute(1, 5)]], [0, 5000]),
    "invalid node": (
        [[compute(1, 5), node(2, et.INVALID, after=[1]), compute(3, 5, after=[2])]] * 2,
        [10000] * 2,
    ),
    "barrier": (
        [[compute(1, us), collective(2, 0, et.BARRIER, after=[1])] for us in (1, 9)],
        [9000, 9000],
    ),
    "group 0": ([[collective(1, 100, et.ALL_GATHER, pg_name="0")]] * 2, [100, 100]),
    "two bytes": ([[collective(1, 2, et.ALL_GATHER)]] * 2, [2, 2]),
    "broadcast": ([[collective(1, 100, et.BROADCAST)]] * 2, [100, 100]),
    "reduce": ([[collective(1, 100, et.REDUCE)]] * 2, [100, 100]),
    "gather": ([[collective(1, 100, et.GATHER)]] * 2, [100, 100]),
    "uneven all-to-all": ([[collective(1, size, et.ALL_TO_ALL)] for size in (40, 80)], [40, 40]),
    "send to self": ([[send(1, 0, 8), receive(2, 0, 8)], []], [0, 0]),
    "empty send": ([[send(1, 1, 0)], [receive(1, 0, 0)]], [0, 0]),
    "tags in another order": (
        [
            [send(1, 1, 10, comm_tag=2), send(2, 1, 20, comm_tag=1, after=[1])],
            [receive(1, 0, 20, comm_tag=1), receive(2, 0, 10, comm_tag=2)],
        ],
        [30, 30],
    ),
    "zero FLOPs": (
        [[compute(1, 0, num_ops=0, tensor_size=0), compute(2, 1, after=[1])]] * 2,
        [1000, 1000],
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused(rankcast, tmp_path, case):
    ranks, status, phrases = REFUSED[case]
    write_ranks(tmp_path, ranks)
    assert_refused(rankcast, ["run", "w"], *phrases, status=status)
    assert phrases[-1] in rankcast("check", "w", status=status).stderr


@pytest.mark.parametrize("case", FINISHED)
def test_finishes(rankcast, tmp_path, case):
    ranks, expected = FINISHED[case]
    write_ranks(tmp_path, ranks)
    assert finish_times(rankcast, "w", ranks=2) == expected


def test_a_group_collective_before_one_of_all_ranks(rankcast, tmp_path):
    (tmp_path / "comm_group.json").write_text('{"pair": [0, 1], "alone": [2]}')
    first = [collective(1, 100, et.ALL_GATHER, pg_name=name) for name in ("pair", "pair", "alone")]
    write_ranks(tmp_path, [[own, collective(2, 100, et.ALL_GATHER, after=[1])] for own in first])
    assert finish_times(rankcast, "w", "--algorithm", "ring", ranks=3) == [300] * 3


def test_an_unmatched_send_and_an_empty_collective_warn(rankcast, tmp_path):
    write_ranks(tmp_path, [[collective(1, 0), send(2, 1, 8)], [collective(1, 0)]])
    warnings = warnings_of(rankcast, "w")
    assert "1 collective of 0 bytes" in warnings
    assert "1 send that nothing receives" in warnings


@pytest.mark.parametrize(
    ("damage", "phrase"),
    [
        (lambda whole: b"", "is empty"),
        (lambda whole: whole[:-5], "ends inside a record"),
        (lambda whole: whole + b"\x80", "ends inside a record"),
        (lambda whole: whole + bytes(100), "only zeros"),
        (lambda whole: whole + et.records(b"\x12\x40"), "malformed"),
        (lambda whole: b"version https://git-lfs.github.com/spec/v1\n", "not one rank's"),
    ],
)
def test_a_damaged_file(rankcast, tmp_path, damage, phrase):
    write_ranks(tmp_path, [[compute(1, 5), compute(2, 5)]] * 3)
    path = tmp_path / "w.2.et"
    path.write_bytes(damage(path.read_bytes()))
    assert_refused(rankcast, ["run", "w"], "w.2.et", phrase, status=2)


@pytest.mark.parametrize("rank", [0, 2])
def test_a_missing_rank(rankcast, tmp_path, rank):
    write_ranks(tmp_path, [[compute(1, 5)]] * 4)
    (tmp_path / f"w.{rank}.et").unlink()
    assert_refused(rankcast, ["run", "w"], f"w.{rank}.et: this file is missing", status=2)


def test_ranks_and_gpus_differ_in_number(rankcast, tmp_path):
    write_ranks(tmp_path, [[compute(1, 5)]] * 4)
    assert_refused(rankcast, ["run", "w", "--cluster", "ring:2"], "4 ranks")
    (tmp_path / "network.yml").write_text(
        "topology: [Ring]\nnpus_count: [8]\nbandwidth: [1]\nlatency: [0]\n"
    )
    assert "4 of 8 NPUs" in warnings_of(rankcast, "w", "--cluster", "network.yml")


def test_check_describes_the_workload(rankcast, tmp_path):
    (tmp_path / "comm_group.json").write_text('{"a": [0, 1], "b": [2, 3]}')
    nodes = [[collective(1, 10, pg_name=g), collective(2, 30, pg_name=g)] for g in "aabb"]
    write_ranks(tmp_path, [[*own, compute(3, 1)] for own in nodes])
    result = rankcast.json("check", "w")
    assert (result["ok"], result["ranks"], result["programs"]) == (True, 4, 1)
    assert result["nodes"] == {"collective": 8, "gpu_compute": 4}
    assert result["groups"] == [{"members": 2, "groups": 2, "first_names": ["a", "b"]}]
    keys = ["kind", "members", "calls", "least_bytes", "most_bytes", "total_bytes"]
    assert [[row[key] for key in keys] for row in result["traffic"]] == [
        ["all_reduce", 2, 4, 10, 30, 80]
    ]
    assert "Chakra protobuf" in rankcast("check", "w").stdout


def test_check_lists_every_problem(rankcast, tmp_path):
    def problems(status):
        return json.loads(rankcast("check", "w", "--json", "-", status=status).stdout)["problems"]

    write_ranks(tmp_path, [[collective(1, 8), receive(2, 1, 8)], [collective(1, 9)], []])
    assert len(problems(1)) == 3
    write_ranks(tmp_path, [[compute(1, 1, after=[1])], [], [node(1, 9)]])
    assert [problem.split(":")[0] for problem in problems(2)] == ["w.0.et", "w.2.et"]
