"""`rankcast search`, against trying every layout."""

import itertools
import json
import shlex

import pytest

DENSE = shlex.split("--layers 8 --hidden 2048 --heads 8 --seq 2048 --vocab 8192 --gated")
EXPERTS = DENSE + shlex.split("--experts 8 --top-k 2 --ffn 2048")


def small_gpus(tmp_path, memory, base="dgx-h100:gpus-per-node=4,nics=2"):
    (tmp_path / "c.yaml").write_text(f"format: 1\nbase: {base}\ngpu: {{memory: {memory}}}\n")
    return ["--cluster", "c.yaml"]


def forecast(rankcast, flags, cluster):
    if rankcast("gen", "transformer", *flags, "-o", "w.json", status=None).returncode != 0:
        return None
    return rankcast.json("run", "w.json", *cluster, "--free-network", "never")


def test_rows_are_those_of_trying_every_layout(rankcast, tmp_path):
    cluster = small_gpus(tmp_path, "4 GiB")
    fixed = DENSE + shlex.split("--global-batch 8 --cp 1 --recompute none")
    fixed += ["--sequence-parallel", "--distributed-optimizer"]
    tried = []
    for tp, pp, chunks, micro in itertools.product(
        [1, 2, 4, 8], [1, 2, 4, 8], [1, 2, 3, 4], [1, 2, 4, 8]
    ):
        dp = 8 // (tp * pp)
        if dp and 8 % (dp * micro) == 0 and (chunks == 1 or pp > 1):
            flags = [
                "--tp",
                tp,
                "--pp",
                pp,
                "--dp",
                dp,
                "--interleave",
                chunks,
                "--micro-batch",
                micro,
            ]
            if result := forecast(rankcast, fixed + flags, cluster):
                tried.append(
                    (result["finish_ns"], result["training"]["fits"], tp, pp, chunks, micro)
                )
    fitting = sorted((ns, *layout) for ns, fits, *layout in tried if fits)
    assert 5 < len(fitting) < len(tried)

    found = rankcast.json("search", *fixed, "--gpus", 8, *cluster)
    keys = ("finish_ns", "tp", "pp", "interleave", "micro_batch")
    assert [tuple(row[key] for key in keys) for row in found["rows"]] == fitting[:5]
    assert found["counters"]["simulated"] < len(fitting)


@pytest.mark.parametrize(
    ("model", "flags", "memory"),
    [
        (DENSE, "--cp 1 --micro-batch 1", "3 GiB"),
        (DENSE, "--stack megatron --micro-batch 1 --jitter 0.05", "4 GiB"),
        (DENSE, "--stack torchtitan --schedule zero-bubble --cp 1", "80 GiB"),
        (DENSE, "--stack megatron --pp 2 --cp 2 --offload-layers 1 --shard-group 2", "80 GiB"),
        (EXPERTS, "--stack megatron --micro-batch 1 --cp 1 --interleave 1", "5 GiB"),
        (EXPERTS, "--stack megatron --schedule dualpipe --cp 1 --tp 1 --expert-skew 0.5", "80 GiB"),
        (EXPERTS, "--tp 1 --cp 1 --ep-overlap --dispatcher deepep --nvlink-domain 4", "80 GiB"),
    ],
)
def test_no_step_beats_its_bound_and_pruning_changes_no_row(
    rankcast, tmp_path, model, flags, memory
):
    command = ["search", *model, *flags.split(), "--gpus", 8, "--global-batch", 16, "--top", 3]
    command += small_gpus(tmp_path, memory)
    every = rankcast.json(*command, "--exhaustive")
    assert every["others"] and every["warnings"] == []
    for row in every["rows"] + every["others"]:
        assert row["finish_ns"] / 3 < row["bound_ns"] <= row["finish_ns"], row["flags"]
        assert row["memory_bytes"] <= row["capacity_bytes"]
    assert rankcast.json(*command)["rows"] == every["rows"]


RACKS = "base: gb200-nvl72:gpus-per-node=6"
TWO_NODES = "base: dgx-h100:gpus-per-node=4,nodes=2"
TWO_SITES = "base: dgx-h100:gpus-per-node=2,sites=2"
BARE = "bandwidth=5GB/s,latency=0ns"
STRAGGLER = "overrides: [{ranks: 5, speed: 0.5}]"
SPEEDING_UP = """overrides:
  - {ranks: 0-7, speed: 3, time: 1 ms}
  - {links: network, scale: 4, time: 1 ms}"""
FEW_EXPERTS = "--stack megatron --tp 1 --cp 1 --interleave 1 --micro-batch 1"


@pytest.mark.parametrize(
    ("model", "flags", "cluster"),
    [
        (EXPERTS, FEW_EXPERTS, RACKS),
        (DENSE, "--cp 1 --micro-batch 1 --fsdp=off --interleave 1", TWO_SITES),
        (EXPERTS, f"{FEW_EXPERTS} --cuda-graphs partial --precision fp8", f"{TWO_NODES},nics=1"),
        (EXPERTS, f"{FEW_EXPERTS} --cuda-graphs full --algorithm direct", f"base: switch:8,{BARE}"),
        (EXPERTS, f"{FEW_EXPERTS} --network-model ideal", f"{TWO_NODES},nics=1"),
        (EXPERTS, f"{FEW_EXPERTS} --network-model store-forward --fsdp=off", TWO_NODES),
        (DENSE, "--cp 1 --pp 1 --micro-batch 2", f"base: ring:8,{BARE}"),
        (DENSE, "--cp 1 --micro-batch 2 --fsdp", f"{TWO_NODES},nics=1\nplacement: round-robin"),
        (DENSE, "--cp 1 --micro-batch 2 --fsdp=off", f"{TWO_NODES}\n{STRAGGLER}"),
        (DENSE, "--cp 1 --pp 1 --micro-batch 2", f"{TWO_NODES}\n{SPEEDING_UP}"),
    ],
)
def test_no_step_beats_its_bound_on_any_cluster(rankcast, tmp_path, model, flags, cluster):
    (tmp_path / "c.yaml").write_text(f"format: 1\n{cluster}\n")
    command = ["search", *model, *flags.split(), "--gpus", 8, "--global-batch", 8]
    every = rankcast.json(*command, "--cluster", "c.yaml", "--exhaustive")
    assert len(every["others"]) == every["counters"]["simulated"] - 5 > 0
    for row in every["rows"] + every["others"]:
        assert 0 < row["bound_ns"] <= row["finish_ns"], row["flags"]


def test_names_the_layouts_that_are_too_costly_to_simulate(rankcast):
    # Without FSDP these experts do not fit, so nothing is left to simulate.
    flags = (
        "--model deepseek-v3 --gpus 512 --global-batch 4096 --micro-batch 1 --tp 1 --cp 1 --pp 1"
    )
    flags += " --ep 8 --cluster gb200-nvl72"
    done = rankcast("search", *flags.split(), "--json", "-", status=1)
    assert not json.loads(done.stdout)["complete"] and "--fsdp searches them" in done.stderr


def test_a_time_limit_says_what_it_left(rankcast):
    command = ["search", *DENSE, "--gpus", 8, "--global-batch", 8]
    assert rankcast.json(*command, "--time-limit", 1e6)["complete"]
    done = rankcast(*command, "--time-limit", 0, "--json", "-", status=1)
    assert not json.loads(done.stdout)["complete"] and "may take as little as" in done.stderr


def test_flags_reproduce_each_row_on_its_cluster(rankcast):
    clusters = ["--cluster", "dgx-a100", "--cluster", "dgx-h100"]
    found = rankcast.json(
        "search", *EXPERTS, "--stack", "megatron", "--tp-overlap=off", "--gpus", 8,
        "--global-batch", 16, "--top", 2, "--tokens", "1B", "--breakdown", *clusters,
    )  # fmt: skip
    assert [row["cluster"] for row in found["rows"]] == ["dgx-h100"] * 2 + ["dgx-a100"] * 2
    for row in found["rows"]:
        result = forecast(rankcast, row["flags"], ["--cluster", row["cluster"], "--tokens", "1e9"])
        assert (row["finish_ns"], row["breakdown"]) == (result["finish_ns"], result["breakdown"])
        for key in ("tokens_per_second", "mfu", "memory_bytes", "days"):
            assert row[key] == result["training"][key] > 0


def test_recomputes_only_as_much_as_fitting_needs(rankcast, tmp_path):
    command = ["search", *DENSE, "--gpus", 1, "--global-batch", 4, "--micro-batch", 4]
    [roomy] = rankcast.json(*command)["rows"]
    assert (roomy["recompute"], roomy["recompute_layers"]) == ("none", 0)

    cluster = small_gpus(tmp_path, roomy["memory_bytes"] - 2**30)
    rows = rankcast.json(*command, *cluster)["rows"]
    [whole] = [row for row in rows if row["recompute_layers"]]
    fewer = [*DENSE, "--micro-batch", 4, "--recompute-layers", whole["recompute_layers"] - 1]
    assert not forecast(rankcast, fewer, cluster)["training"]["fits"]
    assert all(row["finish_ns"] > roomy["finish_ns"] and row["recompute"] != "full" for row in rows)


def test_says_what_would_fit(rankcast):
    command = ["search", "--model", "llama3-70b", "--global-batch", 16, "--top", 1]
    # Its state alone is 16 bytes x 70.6e9 = 1,051 GiB, which 8 GPUs lack and 16 have.
    done = rankcast(*command, "--gpus", 4, status=1)
    assert "no layout fits" in done.stderr and "One fits with --gpus 16" in done.stderr
    done = rankcast(*command, "--gpus", 16, "--tp", 1, "--pp", 1, "--fsdp=off", status=1)
    assert "if the search is left to choose" in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--global-batch 8", "--gpus: it is missing"),
        ("--gpus 8", "--global-batch: it is missing"),
        ("--gpus 8 --global-batch 8 --tp 4 --pp 4", "uses 8 GPUs with --tp 4 --pp 4"),
        ("--gpus 8 --global-batch 4194304 --micro-batch 1", "sequences, not tokens"),
        ("--gpus 6 --global-batch 8 --tp 3", "--heads"),
        ("--gpus 8 --global-batch 8 --precision fp7", "--precision"),
        ("--gpus 8 --global-batch 8 --cluster ring:4", "ring:4"),
        ("--gpus 8 --global-batch 8 --price 2", "give --tokens too"),
    ],
)
def test_refuses_what_cannot_be_searched(rankcast, flags, message):
    assert message in rankcast("search", *DENSE, *flags.split(), status=2).stderr


def test_a_batch_in_tokens_is_not_blamed_on_memory(rankcast):
    command = ["search", "--model", "llama3-8b", "--gpus", 64, "--global-batch", 4194304]
    assert "sequences, not tokens" in rankcast(*command, status=2).stderr
