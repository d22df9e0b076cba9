"""Chakra's protobuf files, as each producer writes them."""

import gzip
import json
import struct

import pytest
from support import chakra as et
from support.chakra import collective, compute, field, node, receive, send, write_ranks
from support.forecasts import (
    assert_refused,
    assert_survives_conversion,
    finish_times,
    warnings_of,
)

PYTORCH = {"schema": "1.0.2-chakra.0.0.4", "pid": 1, "start_ts": 2}


def test_nodes_come_in_any_order_with_sparse_ids(rankcast, tmp_path):
    write_ranks(tmp_path, [[compute(2**63 + 5, 3, after=[70]), compute(70, 4, is_cpu_op=True)]])
    assert finish_times(rankcast, "w") == [7000]


@pytest.mark.parametrize(
    "size",
    [
        *[field(tag, 1000) for tag in (7, 9, 11, 13)],
        *[field(tag, 2000) for tag in (15, 17)],
        *[et.varint(tag << 3 | 5) + struct.pack("<i", 1000) for tag in (19, 23)],
        *[et.varint(tag << 3 | 1) + struct.pack("<q", 1000) for tag in (21, 25)],
        field(3, 1000.0),
        field(29, "1000"),
    ],
)
def test_any_encoding_of_an_integer(rankcast, tmp_path, size):
    write_ranks(tmp_path, [[send(1, 1, et.Encoded(size))], [receive(1, 0, 1000)]])
    assert finish_times(rankcast, "w", ranks=2) == [1000, 1000]


def test_the_last_value_of_an_attribute_counts(rankcast, tmp_path):
    twice = et.Encoded(field(9, 1) + field(2, "a documentation string") + field(9, 1000))
    later = et.attributes(10, {"comm_size": twice}) + et.attributes(10, {"comm_size": et.Encoded()})
    write_ranks(tmp_path, [[send(1, 1, 5) + later], [receive(1, 0, 1000)]])
    assert finish_times(rankcast, "w", ranks=2) == [1000, 1000]


def test_unpacked_lists_and_unknown_fields(rankcast, tmp_path):
    unpacked = compute(2, 5, is_cpu_op=True) + field(5, 1) + field(40, "later") + field(41, 3)
    write_ranks(tmp_path, [[compute(1, 2), unpacked]])
    assert finish_times(rankcast, "w") == [7000]


@pytest.mark.parametrize("name", ["w", "w.", "w.et", "w.1.et.gz", "w.0.et", ".", "./"])
def test_each_way_to_name_a_workload(rankcast, tmp_path, name):
    write_ranks(tmp_path, [[compute(1, 1)], [compute(1, 2)]])
    plain = tmp_path / "w.1.et"
    (tmp_path / "w.1.et.gz").write_bytes(gzip.compress(plain.read_bytes()))
    plain.unlink()
    (tmp_path / "result.json").write_text('{"format": 1}')
    (tmp_path / "notes.txt").write_text("notes")
    assert finish_times(rankcast, name) == [1000, 2000]


@pytest.mark.parametrize("length", [9, 10, 13, 31, 32, 91, 123])
def test_a_first_byte_that_looks_like_text_or_gzip(rankcast, tmp_path, length):
    (tmp_path / "w.0.et").write_bytes(et.records(field(1, "v" * (length - 2)), compute(1, 4)))
    assert finish_times(rankcast, "w") == [4000]


def test_a_folder_with_several_workloads_is_refused(rankcast, tmp_path):
    for prefix in ("a", "b"):
        write_ranks(tmp_path, [[compute(1, 1)]], prefix)
    assert_refused(rankcast, ["run", "."], "a.N.et, b.N.et", status=2)
    assert_refused(rankcast, ["run", "c"], "no such file", "a.N.et, b.N.et", status=2)


def test_a_file_without_a_header_keeps_its_first_node(rankcast, tmp_path):
    (tmp_path / "w.0.et").write_bytes(et.records(compute(0, 1), compute(1, 2, control=[0])))
    assert finish_times(rankcast, "w") == [3000]


def test_schema_0_0_1(rankcast, tmp_path):
    work = field(1, 1) + field(3, 3) + field(7, 500)
    all_gather = field(1, 2) + field(3, 6) + field(4, 1) + field(13, 3) + field(18, 1000)
    for rank in range(2):
        (tmp_path / f"w.{rank}.eg").write_bytes(et.records(work, all_gather))
    assert finish_times(rankcast, "w", ranks=2) == [1500, 1500]
    assert finish_times(rankcast, "w", "--time-unit", "us", ranks=2) == [501000, 501000]
    assert "read as nanoseconds" in warnings_of(rankcast, "w")


OLD_RUNTIME = field(11, field(1, "runtime") + field(2, 2) + field(6, 5))


@pytest.mark.parametrize(
    "messages",
    [
        [field(1, 1) + field(3, 3) + field(6, "[]")],
        [field(1, 0) + field(3, 4) + OLD_RUNTIME],
        [field(1, field(1, "pid") + field(2, 2) + field(6, 7)), field(3, 4) + OLD_RUNTIME],
    ],
    ids=["0.0.2", "0.0.3", "0.0.3 with a header"],
)
def test_the_schemas_of_mid_2023_are_named(rankcast, tmp_path, messages):
    (tmp_path / "w.0.et").write_bytes(et.records(*messages))
    assert_refused(rankcast, ["run", "w"], "0.0.2 or 0.0.3")


def test_work_in_a_node_without_a_type_warns(rankcast, tmp_path):
    write_ranks(tmp_path, [[node(1, et.INVALID), compute(2, 3), node(3, et.INVALID, us=5)]])
    assert finish_times(rankcast, "w") == [3000]
    assert "num_ops or comm_size (first in w.0.et: node 3 'n3')" in warnings_of(rankcast, "w")


def test_control_dependencies_order_nodes_unless_they_dangle(rankcast, tmp_path):
    nodes = [compute(1, 10, control=[0, 1]), compute(2, 20, control=[1], is_cpu_op=True)]
    write_ranks(tmp_path, [nodes] * 3)
    assert finish_times(rankcast, "w") == [30000] * 3
    assert warnings_of(rankcast, "w").count("dropped 6 ctrl_deps edges") == 1


def test_ranks_whose_records_partly_repeat_keep_their_own_values(rankcast, tmp_path):
    times = [(1, 2), (1, 2), (1, 2), (1, 5), (3, 5), (3, 5), (1, 2)]
    write_ranks(tmp_path, [[compute(1, 1), compute(2, a), compute(3, b)] for a, b in times])
    assert finish_times(rankcast, "w") == [1000 * (1 + a + b) for a, b in times]
    assert rankcast.json("check", "w")["programs"] == 1


@pytest.mark.parametrize("stream_key", ["stream", "tid"])
def test_pytorch_streams_launches_and_callers(rankcast, tmp_path, stream_key):
    nodes = [
        compute(1, 1, is_cpu_op=True, control=[3], stream=0),
        compute(2, 10, after=[1], control=[99], **{stream_key: 7}),
        node(3, et.COLLECTIVE, after=[1], us=2, is_cpu_op=True, stream=0),
        collective(4, 1000, et.ALL_GATHER, after=[3], **{stream_key: 7}),
        compute(5, 10, after=[1], **{stream_key: 20}),
    ]
    write_ranks(tmp_path, [nodes] * 2, **PYTORCH)
    assert finish_times(rankcast, "w", ranks=2) == [12000, 12000]
    assert "no waits between streams" in warnings_of(rankcast, "w")
    assert_survives_conversion(rankcast, "w")


def test_pytorch_process_groups_come_from_the_metadata_node(rankcast, tmp_path):
    groups = [{"pg_name": "0", "ranks": []}, {"pg_name": "1", "ranks": [0, 2]}]
    init = node(1, et.METADATA, name="## process_group:init ##", inputs=str([json.dumps(groups)]))
    pair = [init, collective(2, 1000, et.ALL_GATHER, pg_name="1")]
    write_ranks(tmp_path, [pair, [init], pair], **PYTORCH)
    assert finish_times(rankcast, "w", ranks=3) == [1000, 0, 1000]


def test_pytorch_all_to_all_takes_its_splits_from_the_launch(rankcast, tmp_path):
    def rank(split):
        tensor = "[1, 2, 0, 1000, 4, 'cuda:0']"
        arguments = f"[{tensor}, {tensor}, '<Object>', [5, 5], {split}, -1]"
        launch = compute(1, 1, name="c10d::alltoall_base_", inputs=arguments, is_cpu_op=True)
        return [launch, collective(2, 4000, et.ALL_TO_ALL, after=[1])]

    write_ranks(tmp_path, [rank([9, 1]), rank([8, 2])], **PYTORCH)
    assert max(finish_times(rankcast, "w", ranks=2)) == 1000 + 3200


def test_a_transfer_with_a_time_and_no_size_or_peer_is_replayed(rankcast, tmp_path):
    nodes = [node(1, et.COLLECTIVE, us=5), node(2, et.SEND, after=[1], us=7, comm_size=8)]
    write_ranks(tmp_path, [nodes] * 2)
    assert finish_times(rankcast, "w") == [12000, 12000]
    assert "without a peer" in warnings_of(rankcast, "w")
    assert rankcast.json("run", "w")["ranks"][0]["exposed_comm_ns"] == 12000
    assert_survives_conversion(rankcast, "w")


def test_groups_come_from_beside_the_trace_or_from_a_flag(rankcast, tmp_path):
    gather = [collective(1, 1000, et.ALL_GATHER, comm_group=4)]
    write_ranks(tmp_path, [gather, [], gather])
    (tmp_path / "comm_group.json").write_text('{"4": [2, 0], "unused": [7, 8]}')
    assert finish_times(rankcast, "w", ranks=3) == [1000, 0, 1000]
    (tmp_path / "other.json").write_text('{"4": {"involvedNPUs": [0, 1]}}')
    assert_refused(rankcast, ["run", "w", "--groups", "other.json"], "rank 2 is not in group '4'")


def test_one_rank_stands_for_all(rankcast, tmp_path):
    write_ranks(tmp_path, [[collective(1, 1000, et.ALL_GATHER, pg_name="dp")]])
    (tmp_path / "comm_group.json").write_text('{"dp": [0, 2, 4]}')
    assert_refused(rankcast, ["run", "w"], "includes rank 4", "--ranks")
    flags = ["--ranks", 12, "--algorithm", "ring"]
    assert finish_times(rankcast, "w", *flags, ranks=12) == [2000] * 12
    assert_refused(rankcast, ["run", "w", "--ranks", 8], "8 ranks cannot be divided")


def test_ranks_cannot_resize_a_whole_trace(rankcast, tmp_path):
    write_ranks(tmp_path, [[compute(1, 1)]] * 2)
    assert_refused(rankcast, ["run", "w", "--ranks", 4], "the workload has 2", status=2)
