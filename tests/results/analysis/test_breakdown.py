"""The parts of a step."""

import json

import pytest

MODEL = "--layers 8 --hidden 2048 --heads 16 --seq 2048 --vocab 8192 --gated"


def parts_of(result):
    parts = {entry["part"]: entry["ns"] for entry in result["breakdown"]}
    assert sum(parts.values()) == pytest.approx(result["finish_ns"], rel=1e-12)
    return parts


def write_chains(folder, chains, groups=None):
    """Each rank runs its nodes one after another."""

    def program(rank, nodes):
        graph = [{"ID": i, "data_deps": [i - 1][:i], **node} for i, node in enumerate(nodes)]
        return {"Ranks": rank, "workload_graph": graph}

    workload = {
        "format": 1,
        "ngpus": len(chains),
        "communicators": [{"group_id": k, "involvedNPUs": v} for k, v in (groups or {}).items()],
        "programs": [program(rank, nodes) for rank, nodes in enumerate(chains)],
    }
    (folder / "w.json").write_text(json.dumps(workload))


def compute(ns, **more):
    return {"NodeType": "Compute", "ComputeTime": ns, **more}


def uniform_pipeline(stages, micro_batches, forward, backward):
    """One-forward-one-backward, with messages of no bytes."""

    def one_pass(stage, n, step, ns):
        source, target = stage - step, stage + step
        message = {"CommSize": 0, "Tag": n}
        return (
            [{"NodeType": "Receive", "Peer": source, **message}] * (source in range(stages))
            + [compute(ns)]
            + [{"NodeType": "Send", "Peer": target, **message}] * (target in range(stages))
        )

    def stage_nodes(stage):
        ahead = stages - 1 - stage
        for n in range(micro_batches + ahead):
            yield from one_pass(stage, n, 1, forward) * (n < micro_batches)
            yield from one_pass(stage, n - ahead, -1, backward) * (n >= ahead)

    return [stage_nodes(stage) for stage in range(stages)]


@pytest.mark.parametrize(("stages", "micro_batches"), [(2, 2), (4, 8), (8, 24)])
def test_the_bubble_of_a_uniform_pipeline(rankcast, tmp_path, stages, micro_batches):
    write_chains(tmp_path, uniform_pipeline(stages, micro_batches, 1000, 2000))
    result = rankcast.json("run", "w.json", "--cluster", "switch:8,latency=0ns")
    assert parts_of(result) == {"compute": micro_batches * 3000, "bubble": (stages - 1) * 3000}


@pytest.mark.parametrize("chunks", [1, 2, 4])
def test_the_bubble_of_a_generated_pipeline(rankcast, chunks):
    # With next to no vocabulary, only the embedding and the last norm make the stages differ.
    model = "--layers 16 --hidden 4096 --heads 32 --seq 8192 --vocab 8 --gated --attention flash"
    layout = f"--pp 4 --interleave {chunks} --micro-batch 4 --global-batch 32"
    rankcast("gen", "transformer", *f"{model} {layout}".split(), "-o", "w.json")
    parts = parts_of(rankcast.json("run", "w.json", "--cluster", "switch:4,bandwidth=100TB/s"))
    assert parts["bubble"] / parts["compute"] == pytest.approx((4 - 1) / (8 * chunks), rel=0.05)


def test_a_traces_groups_host_and_stragglers(rankcast, tmp_path):
    def replayed(group, ns):
        kind = {"NodeType": "Communication", "comm_type": "AllReduce", "CommSize": 8}
        return {**kind, "CommGroups": [group], "CommTime": ns}

    def rank(ns, pair):
        return [compute(100, Device="CPU"), compute(ns), replayed(pair, 300), replayed("world", 50)]

    groups = {"pair0": [0, 1], "pair1": [2, 3], "world": [0, 1, 2, 3]}
    ranks = [rank(1000, "pair0"), rank(1400, "pair0"), rank(1000, "pair1"), rank(1000, "pair1")]
    write_chains(tmp_path, ranks, groups)
    result = rankcast.json("run", "w.json", "--replay")
    # Three ranks of four wait 400 ns for rank 1.
    expected = {"compute": 1100, "pair": 300, "world": 50, "host": 100, "stragglers": 300}
    assert parts_of(result) == expected

    ranks = [rank(1e9 + 32 * (i == 1), f"pair{i // 2}") for i in range(4)]
    write_chains(tmp_path, ranks, groups)
    result = rankcast.json("run", "w.json", "--replay")
    assert (list(parts_of(result)), result["stragglers"]) == (["compute"], [])


def test_recomputation_is_what_recomputing_adds(rankcast):
    def parts(mode):
        rankcast("gen", "transformer", *MODEL.split(), "--recompute", mode, "-o", "w.json")
        return parts_of(rankcast.json("run", "w.json"))

    plain, full = parts("none"), parts("full")
    assert "recomputation" not in plain
    assert full["compute"] == pytest.approx(plain["compute"], rel=2e-4)
    # A forward pass of the layers, which is a little under a third of the step.
    assert 0.2 < full["recomputation"] / plain["compute"] < 1 / 3


@pytest.mark.parametrize(
    ("layout", "roles"),
    [
        ("--tp 4 --pp 4 --dp 4 --interleave 2 --stack megatron --recompute full", "TP DP PP"),
        ("--tp 2 --cp 2 --pp 2 --dp 8 --fsdp --jitter 0.05", "TP CP DP"),
        ("--pp 2 --dp 32 --experts 8 --ep 8 --ffn 1024 --offload-layers 1", "EP DP"),
    ],
)
def test_roles_are_apart_and_every_engine_agrees(rankcast, layout, roles):
    rankcast("gen", "transformer", *f"{MODEL} {layout}".split(), "-o", "w.json")
    command = ["run", "w.json", "--free-network", "never", "--network-model", "ideal"]
    result = rankcast.json(*command)
    assert result["counters"]["swept_nodes"] + result["counters"]["folded_ranks"] > 0
    assert {*roles.split(), "bubble"} <= parts_of(result).keys()
    assert {row["role"] for row in result["collective_types"]} == {*roles.split()} - {"PP"}
    for slower in ("fold-ranks", "sweep-ranks", "fold-ranks,sweep-ranks"):
        other = rankcast.json(*command, "--disable-fast-paths", slower)
        assert other["breakdown"] == result["breakdown"]


def test_the_reference_engine_agrees(rankcast):
    layout = "--tp 2 --pp 2 --dp 2 --stack megatron --recompute full"
    rankcast("gen", "transformer", *f"{MODEL} {layout}".split(), "-o", "w.json")
    reference = rankcast.json("run", "w.json", "--engine", "reference")
    assert rankcast.json("run", "w.json")["breakdown"] == reference["breakdown"]
