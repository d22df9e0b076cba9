"""JSON workloads in each form, and conversion."""

import json
import random
import re
from pathlib import Path

import jsonschema
import pytest
from support import chakra as et
from support.forecasts import (
    assert_refused,
    assert_survives_conversion,
    finish_times,
    warnings_of,
)

ROOT = Path(__file__).resolve().parents[3]
SCHEMA = json.loads((ROOT / "schemas/workload.schema.json").read_text())
PAIRS = [{"group_id": 1, "involvedNPUs": [0, 1]}, {"group_id": 2, "involvedNPUs": [2, 3]}]


def work(id, time=1, **more):
    return {"ID": id, "NodeType": "Compute", "ComputeTime": time, **more}


def talk(id, kind="AllGather", **more):
    return {"ID": id, "NodeType": "Communication", "comm_type": kind, **more}


@pytest.fixture
def save(tmp_path):
    def write(*nodes, **top):
        document = {**top, "workload_graph": list(nodes)} if nodes else top
        (tmp_path / "w.json").write_text(json.dumps(document, indent=1))
        return "w.json"

    return write


def test_pair_sizes_and_times_by_group_and_rank(rankcast, save):
    sizes = [[[7, 100], [0, 7]], [[7, 0], [300, 7]]]
    exchange = talk(0, "AllGatherV", CommGroups=[1, 2], CommSizeOut=sizes, CommTime=[[5.5], [6]])
    gemm = work(1, [[10], [20], [30], [40]], data_deps=[0], comm_type="AllGather", M=1, N=1, K=1)
    name = save(exchange, gemm, communicators=PAIRS, ngpus=64, socs=["any"])
    assert finish_times(rankcast, name, ranks=4) == [110, 120, 330, 340]
    assert finish_times(rankcast, name, "--replay") == [15.5, 25.5, 36, 46]
    assert finish_times(rankcast, name, "--replay", "--time-unit", "us")[0] == 15500
    assert warnings_of(rankcast, name, "--time-unit", "ns") == (
        "w.json: ngpus is 64, but the file describes 4 ranks, and those are simulated"
    )
    assert_survives_conversion(rankcast, name)


def test_a_time_without_a_size_is_replayed(rankcast, save):
    assert finish_times(rankcast, save(talk(0, CommTime="2us"), ngpus=2)) == [2000, 2000]


def test_ranks_come_from_the_flag_if_the_file_describes_none(rankcast, save):
    assert len(finish_times(rankcast, save(work(0), ngpus=2), "--ranks", 5)) == 5


def test_a_dependency_passes_through_a_node_that_the_rank_does_not_run(rankcast, save):
    middle = work(1, 100, data_deps=[0], Ranks=[1])
    name = save(work(0, 10, Device="CPU"), middle, work(2, 1, data_deps=[1]), ngpus=2)
    assert finish_times(rankcast, name) == [11, 111]
    assert warnings_of(rankcast, name, "--cluster", "ring:2", "--time-unit", "ns") == ""
    save(work(0, Ranks=0), work(1, Ranks=1, data_deps=[0]))
    assert "only other ranks run" in warnings_of(rankcast, name)


def test_a_time_of_zero_beside_work_is_used_with_a_warning(rankcast, save):
    # 989e9 operations take 1 ms on the assumed H100.
    name = save(work(0, [5, 0], FLOPs=989e9), work(1, 0, M=1, N=1, K=1), format=1)
    assert finish_times(rankcast, name) == [5, 0]
    assert "2 compute nodes with work to do and a ComputeTime of 0 (first at w.json:4:3)" in (
        warnings_of(rankcast, name)
    )
    save(work(0, [5, None], FLOPs=989e9), format=1)
    assert finish_times(rankcast, name, ranks=2) == [5, 1e6]


def test_empty_groups_are_all_ranks_with_a_warning(rankcast, save):
    name = save(talk(0, CommGroups=[], CommSize=100), ngpus=2)
    assert finish_times(rankcast, name, ranks=2) == [100, 100]
    assert "1 collective with an empty CommGroups" in warnings_of(rankcast, name)


def test_each_value_that_makes_work_vanish_is_counted(rankcast, save):
    def on_pairs(id, **more):
        return talk(id, CommGroups=[1, 2], **more)

    still, moving = [[7, 0], [0, 7]], [[0, 1], [0, 0]]
    beyond_doubt = [
        work(0, 0, FLOPs=0, CommGroups=[]),
        on_pairs(1, CommSize=0, CommTime=0, comm_type="Barrier"),
        on_pairs(2, CommSizeOut=[still, moving]),
        work(3, 0, NodeType="Marker"),
        work(11, None, Kernels=[{"Kind": "memory", "Count": 9}]),
    ]
    doubtful = [
        on_pairs(4, CommSize=8, CommTime=[3, 0]),
        work(5, None, M=8, N=8, K=8, Batch=0),
        work(6, None, Kernels=[]),
        work(7, None, Kernels=[{"Kind": "gemm", "FLOPs": 1e9}]),
        work(8, None, Kernels=[{"Kind": "memory", "Bytes": 8, "Count": 0}]),
        on_pairs(9, CommSizeOut=still),
        work(10, 5, NodeType="Marker"),
    ]
    name = save(*beyond_doubt, *doubtful, format=1, communicators=PAIRS)
    warnings = rankcast.json("check", name)["warnings"]
    assert [text.split(" (first at")[0] for text in warnings if "first at" in text] == [
        "1 transfer with a size and a time of 0",
        "1 compute node with a 0 in M, N, K or Batch",
        "3 compute nodes with no kernels, or a kernel with no work",
        "1 collective with only zeros off the diagonal of CommSizeOut",
        "1 Marker with a ComputeTime",
    ]


def test_a_node_that_no_rank_runs_is_named(rankcast, save):
    program = {"Ranks": "0-1", "workload_graph": [work(0), talk(1, CommGroups=[2], CommSize=8)]}
    name = save(format=1, communicators=PAIRS, programs=[program])
    assert finish_times(rankcast, name) == [1, 1, 0, 0]
    assert "no rank runs node 1" in warnings_of(rankcast, name)


def test_a_node_runs_once_in_each_of_two_groups_that_overlap(rankcast, save):
    groups = [{"group_id": n, "involvedNPUs": [0, n]} for n in (1, 2)]
    both = talk(0, CommGroups=[1, 2], CommTime=[10, 30])
    name = save(both, work(1, data_deps=[0]), communicators=groups)
    assert finish_times(rankcast, name) == [31, 11, 31]


def test_a_shared_program_stays_small(rankcast, save, tmp_path):
    ranks = 100_000
    family = {"group_id": "tp", "involvedNPUs": "0-7", "offsets": f"0-{ranks - 8}:8"}
    nodes = [
        talk(0, CommGroups=["tp"], CommSize="1M"),
        {"ID": 1, "NodeType": "Send", "PeerOffset": 8, "CommSize": 4},
        {"ID": 2, "NodeType": "Receive", "PeerOffset": -8, "CommSize": 4},
    ]
    rankcast("convert", save(*nodes, format=1, communicators=[family]), "copy.json")
    copy = json.loads((tmp_path / "copy.json").read_text())
    assert (copy["ngpus"], copy["communicators"]) == (ranks, [family])
    assert (tmp_path / "copy.json").stat().st_size < 700


def test_a_count_beyond_64_bits(rankcast, save):
    name = save(work(0, None, FLOPs=989 * 10**18))
    assert finish_times(rankcast, name, ranks=2) == [1e15]


def test_files_as_people_save_them(rankcast, tmp_path):
    text = '// a step\r\n{"NGPUS": 1, /* one */ "workload_graph": [\r\n'
    text += '{"id": 0, "name": "a//b", "node_type": "compute", "compute_time": "7"}]}\r\n'
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        (tmp_path / "step.8.json").write_text(text, encoding, newline="")
        assert finish_times(rankcast, "step.8.json") == [7]


@pytest.mark.parametrize(
    ("nodes", "top", "phrases"),
    [
        ([work(0, data_dep=[])], {}, ["w.json:7:16", "'data_dep'", "did you mean 'data_deps'"]),
        ([work(0, Colour=1)], {"format": 1}, ["unknown key 'Colour'"]),
        ([work(0)], {"comunicators": []}, ["did you mean 'communicators'"]),
        ([work(0)], {"format": 2}, ["format 2 is newer"]),
        ([work(0, -1)], {}, ["w.json:6:19", "'ComputeTime' is '-1'"]),
        ([work(0, [1, 2, 3])], {"communicators": PAIRS}, ["node 0 has 3 values for 4 ranks"]),
        ([work(0, [[1, 2]])], {}, ["one time for each rank"]),
        ([work(0, NodeType="Compote")], {}, ["did you mean 'Compute'"]),
        ([work(0, M=4)], {}, ["lacks the key 'N'"]),
        ([work(0, Ranks="3-1")], {}, ["'3-1'"]),
        ([work(0, Ranks="0-99999999")], {}, ["ranks below"]),
        ([work(0, Ranks=5)], {"format": 1, "ngpus": 2}, ["describes 6 ranks"]),
        ([work(0), work(0)], {}, ["id 0 occurs twice"]),
        ([work(0, data_deps=[4])], {}, ["depends on 4"]),
        ([talk(0)], {}, ["no size, and no time"]),
        ([talk(0, "AllRedoce", CommSize=1)], {}, ["did you mean 'all_reduce'"]),
        ([talk(0, CommSize=1, CommGroups=[3])], {"communicators": PAIRS}, ["group '3'"]),
        ([talk(0, CommSizeOut=[[[1, 2], [3]]])], {"ngpus": 2}, ["square matrix"]),
        ([talk(0, CommSizeOut=[[[1, 2], [3, 4]]])], {"ngpus": 3}, ["needs 3 x 3"]),
        ([talk(0, CommTime=[1, 2, 3], CommGroups=[1, 2])], {"communicators": PAIRS}, ["2 groups"]),
        ([], {"programs": [{"Ranks": 0, "workload_graph": []}] * 2}, ["in two programs"]),
        ([], {"schema": "1.0.1", "nodes": []}, ["host trace"]),
        ([], {"gpus": []}, ["not a workload"]),
    ],
)
def test_refused(rankcast, save, nodes, top, phrases):
    assert_refused(rankcast, ["run", save(*nodes, **top)], *phrases)


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ('{"workload_graph": [\n{"ID": 0},\n]}', "w.json:3:1"),
        ('{"workload_graph": [{"ID": 0', "w.json:1:"),
        ('{"workload_graph": [{"ID": 0, "id": 1}]}', "occurs twice"),
        ('{"workload_graph": ' + "[" * 5000 + "]" * 5000 + "}", "1,024 levels"),
        ('{"id": "1", "type": "COMP_NODE"}\n{"id": "2", "ty', "ends inside a record"),
    ],
    ids=range(5),
)
def test_bad_syntax(rankcast, tmp_path, text, phrase):
    (tmp_path / "w.json").write_text(text)
    assert_refused(rankcast, ["run", "w.json"], phrase, status=2)


def test_a_key_of_the_writers_own_warns_and_is_kept(rankcast, save, tmp_path):
    name = save(work(0, Layer={"n": [1, "a"]}), site="here")
    assert "'Layer' has no effect" in warnings_of(rankcast, name)
    rankcast("convert", name, "copy.json")
    copy = json.loads((tmp_path / "copy.json").read_text())
    assert copy["metadata"] == {"site": "here"}
    assert copy["programs"][0]["workload_graph"][0]["Attributes"] == {"Layer": {"n": [1, "a"]}}


@pytest.mark.parametrize("padding", [0, 700_000])
def test_jsonizer(rankcast, tmp_path, padding):
    size = {"name": "comm_size", "uint64Val": "1000"}
    kind = {"name": "comm_type", "int64Val": "2"}
    records = [
        {"attr": [{"name": "input_file", "stringVal": "x" * padding}]},
        {"name": "first", "type": "COMP_NODE", "durationMicros": "3"},
        *[{"id": str(n), "name": "y" * (padding // 50), "type": 0} for n in range(2, 200)],
        {"id": "1", "type": "COMM_COLL_NODE", "dataDeps": ["0"], "attr": [size, kind]},
    ]
    (tmp_path / "w.0.json").write_text("".join(json.dumps(r, indent=2) for r in records))
    (tmp_path / "w.1.json").write_text(json.dumps(records))
    assert finish_times(rankcast, "w", ranks=2) == [4000, 4000]
    assert sum(rankcast.json("check", "w")["nodes"].values()) == 400


def test_amd_feeder(rankcast, save):
    first = {"Id": 1, "NodeType": 4, "runtime": 2, "ctrlDeps": [2], "is_cpu_op": False}
    second = {"Id": 2, "NodeType": 7, "runtime(ps)": 1500, "data_deps": [1]}
    assert finish_times(rankcast, save(first, second, ngpus=3)) == [2001.5] * 3
    assert_refused(rankcast, ["run", save({**first, "runtime(ps)": 1})], "both runtime")


def test_symbolic_tensor_graph(rankcast, tmp_path):
    gather = {"id": 1, "node_type": "coll_comm_node", "comm_type": "ALL_GATHER", "comm_size": 500}
    for rank in range(2):
        nodes = [{**gather, "comm_group": 3, "data_deps": [], "y_tensor_size": 1}]
        (tmp_path / f"w.{rank}.json").write_text(json.dumps({"nodes": nodes}))
    (tmp_path / "comm_group.json").write_text('{"3": [0, 1]}')
    assert finish_times(rankcast, ".", ranks=2) == [1000, 1000]


def test_conversion_keeps_every_attribute(rankcast, tmp_path):
    values = {
        "text": "caf\u00e9 <b>",
        "whole_real": 2.0,
        "flags": [True, False],
        "large": et.Encoded(et.field(13, 2**64 - 1)),
        "blob": et.Encoded(et.field(31, b"\xff\x00")),
        "negative": et.Encoded(et.field(15, 3)),
    }
    et.write_ranks(tmp_path, [[et.compute(1, 5, inputs="[1]", **values)]], tool="x")
    rankcast("convert", "w", "a.json")
    rankcast("convert", "a.json", "out/w.et")
    rankcast("convert", "out/w", "b.json")
    first, second = (json.loads((tmp_path / name).read_text()) for name in ("a.json", "b.json"))
    assert first == second
    assert first["programs"][0]["Attributes"] == {"tool": "x"}
    assert first["programs"][0]["workload_graph"][0]["Attributes"] == {
        "text": "caf\u00e9 <b>",
        "whole_real": {"double": 2},
        "flags": [True, False],
        "large": {"uint64": 2**64 - 1},
        "blob": {"bytes": "ff00"},
        "negative": {"sint32": -2},
        "inputs.values": "[1]",
    }
    assert et.attributes(10, {"blob": values["blob"]}) in (tmp_path / "out/w.0.et").read_bytes()


def random_node(id, chance):
    common = {"data_deps": chance.sample(range(id), min(id, 2)), "Priority": chance.randrange(2)}
    times = [chance.randrange(10**7) / 1000 for _ in range(4)]
    groups = chance.choice([["row"], ["column"], ["row.1"], []])
    kind = chance.choice(["AllReduce", "Broadcast", "SendRecv", "AllToAll", "Barrier"])
    return common | chance.choice(
        [
            work(id, times, Device=chance.choice(["CPU", "GPU"]), Stream=chance.randrange(2)),
            work(id, 0, Ranks=chance.sample(range(4), 2)),
            {"ID": id, "NodeType": "Compute", "FLOPs": [1e6 * t + 0.5 for t in times]},
            {"ID": id, "NodeType": "Compute", "M": 512, "N": 256, "K": 128, "InputType": 1},
            {"ID": id, "NodeType": "Marker"},
            talk(id, kind, CommGroups=groups, CommSize=0 if kind == "Barrier" else 10**5, Root=1),
            talk(id, CommGroups=["row"], CommSizeOut=[[[0, 9**6], [5, 0]], [[0, 1], [7**7, 0]]]),
            talk(id, CommGroups=["column"], CommTime=times[:2]),
        ]
    )


@pytest.mark.parametrize("seed", range(8))
def test_random_workloads_survive_conversion_and_match_the_schema(rankcast, save, tmp_path, seed):
    chance = random.Random(seed)
    groups = [
        {"group_id": "row", "involvedNPUs": [1, 0], "offsets": [0, 2]},
        {"group_id": "column", "involvedNPUs": [0, 2], "offsets": "0-1"},
    ]
    nodes = [random_node(id, chance) for id in range(30)]
    nodes.append({"ID": 30, "NodeType": "Send", "Peer": [2, 0, 3, 1], "CommSize": 999, "Tag": 4})
    nodes.append({"ID": 31, "NodeType": "Receive", "Peer": [1, 3, 0, 2], "CommSize": 999, "Tag": 4})
    program = {"StartTime": [0, 5, 0, 1.25], "workload_graph": nodes}
    jitter = {"amplitude": 0.1 * (seed % 2), "seed": seed}
    name = save(format=1, ngpus=4, communicators=groups, programs=[program], jitter=jitter)
    assert_survives_conversion(rankcast, name)
    for path in (name, "json/copy.json"):
        jsonschema.validate(json.loads((tmp_path / path).read_text()), SCHEMA)


def test_conversion_spares_other_files(rankcast, save, tmp_path):
    rankcast("convert", save(talk(0, CommGroups=[1], CommSize=1), communicators=PAIRS), "out/a.et")
    assert json.loads((tmp_path / "out/comm_group.json").read_text()) == {"1": [0, 1]}
    other = [{"group_id": 1, "involvedNPUs": [1, 2]}]
    name = save(talk(0, CommGroups=[1], CommSize=1), communicators=other)
    assert_refused(rankcast, ["convert", name, "out/a.et"], "a.3.et")
    assert_refused(rankcast, ["convert", name, "out/b.et"], "comm_group.json", "a.0.et may need")
    assert_refused(rankcast, ["convert", name, "out/b.xml"], "NAME.json")


def test_the_manuals_examples(rankcast, tmp_path):
    examples = re.findall(r"```json\n(.*?)```", (ROOT / "docs/json-format.md").read_text(), re.S)
    assert len(examples) == 2
    for text, expected in zip(
        examples, [[2_100_000] * 4, [1_100, 1_100, 1_400, 1_400]], strict=True
    ):
        jsonschema.validate(json.loads(text), SCHEMA)
        (tmp_path / "w.json").write_text(text)
        assert finish_times(rankcast, "w.json", ranks=4) == expected
