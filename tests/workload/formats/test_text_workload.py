"""ASTRA-sim 1.0 and SimAI text workloads. On the cluster used here a byte takes a nanosecond."""

import pytest

TRANSFORMER = "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group:"


def row(forward="0 NONE 0", inputs="0 NONE 0", weights="0 NONE 0", update=0, name="layer"):
    return f"{name} -1 {forward} {inputs} {weights} {update}"


def text(header, *rows):
    return "\n".join([header, str(len(rows)), *rows]) + "\n"


@pytest.fixture
def run(rankcast, tmp_path):
    def forecast(content, ranks=2, cluster=None):
        (tmp_path / "w.txt").write_bytes(content.encode())
        cluster = cluster or f"full:{ranks},bandwidth=1GB/s,latency=0"
        return rankcast.json(
            "run", "w.txt", "--ranks", ranks, "--cluster", cluster, "--algorithm", "ring"
        )

    return forecast


def groups(result):
    return {plan["collective"]: plan["ranks"] for plan in result["plans"]}


def test_data_parallel_gradients_overlap_the_backward_pass(run):
    first = row("100 NONE 0", "999 NONE 0", "30 ALLREDUCE 40", 5)
    second = row("100 NONE 0", "20 NONE 0", "10 ALLREDUCE 500", 7)
    # The second layer's all-reduce runs from 210 to 710, and the first layer's follows it.
    result = run(text("DATA", first, second))
    assert result["finish_ns"] == 710 + 40 + 5
    assert result["ranks"][0]["compute_ns"] == 260


def test_model_parallel_collectives_block(run):
    layer = row("100 ALLGATHER 50", "20 ALLREDUCE 80", "30 NONE 0")
    # The first layer has no input gradient to send; the second's overlaps its weight gradient.
    assert run(text("MODEL", layer, layer))["finish_ns"] == 2 * 150 + (20 + 80) + (20 + 30)
    assert run(text("DISTRIBUTED_INFERENCE", layer, layer))["finish_ns"] == 2 * 150


def test_micro_runs_only_the_weight_gradient_collectives(run):
    rows = [row("9 NONE 0", "9 NONE 0", f"9 ALLREDUCE {size}") for size in (100, 300)]
    assert run(text("MICRO", *rows))["finish_ns"] == 400


@pytest.mark.parametrize(("size", "forward"), [(100, 130), (800, 420)])
def test_dlrm_overlaps_its_all_to_all_with_the_bottom_layers(run, size, forward):
    embedding = row(f"10 ALLTOALL {size}", f"0 ALLTOALL {size}")
    content = text("HYBRID_DLRM 1", embedding, row("110 NONE 0"), row("10 NONE 0"))
    assert run(content)["finish_ns"] == forward + size / 2


@pytest.mark.parametrize(
    ("header", "column", "expected"),
    [
        ("HYBRID_DATA_MODEL", "", 600 + 800),
        ("HYBRID_MODEL_DATA", "", 1200 + 600),
        ("HYBRID_CUSTOMIZED", " HYBRID_MODEL_DATA", 1200 + 600),
    ],
)
def test_hybrid_strategies_split_the_ranks(run, tmp_path, header, column, expected):
    (tmp_path / "network.yml").write_text(
        "topology: [Switch, Switch]\nnpus_count: [2, 3]\nbandwidth: [1, 1]\nlatency: [0, 0]\n"
    )
    # In bytes on a link: 600 each on 2 ranks; on 3, the all-gather 1,200 and the all-reduce 800.
    content = text(header, row("0 ALLGATHER 600", weights="0 ALLREDUCE 600") + column)
    result = run(content, 6, "network.yml")
    assert result["finish_ns"] == pytest.approx(expected * 1e9 / 2**30, rel=1e-4)


@pytest.mark.parametrize("strategy", ["HYBRID_TRANSFORMER", "HYBRID_DATA_MODEL"])
def test_a_model_parallel_group_needs_no_dimensions(run, strategy):
    layer = row("0 ALLGATHER 600", weights="0 ALLREDUCE 600")
    assert run(text(f"{strategy} model_parallel_NPU_group: 3", layer), 6)["finish_ns"] == 1200 + 600


def test_recomputes_from_the_last_checkpoint(run):
    rows = [row(f"{time} NONE 0") for time in (1, 10, 100, 1000)]
    header = f"{TRANSFORMER} 2 checkpoints: 1 1 checkpoint_initiates: 1 3"
    assert run(text(header, *rows))["finish_ns"] == 1111 + 110


def test_an_all_gathers_size_is_a_shard_in_astra_sim_and_the_total_in_simai(run):
    layer = row("0 ALLGATHER 1000")
    assert run(text("HYBRID_TRANSFORMER model_parallel_NPU_group: 2", layer))["finish_ns"] == 1000
    assert run(text(f"{TRANSFORMER} 2 ep: 1", layer))["finish_ns"] == 500


def test_expert_groups(run):
    layer = row("0 ALLTOALL_EP 600", "0 ALLREDUCE 600", "0 REDUCESCATTER_DP_EP 600")
    result = run(text(f"{TRANSFORMER} 2 ep: 3", layer), 24)
    assert groups(result) == {"all_reduce": 2, "alltoall": 3, "reduce_scatter": 4}


@pytest.mark.parametrize(("chunks", "expected"), [(1, 3000), (2, 2700)])
def test_pipeline_bubble(run, chunks, expected):
    # Four micro-batches of 600 ns on two stages, and a bubble of 600 / chunks.
    rows = [row("100 NONE 0", "200 NONE 0")] * 8
    header = f"{TRANSFORMER} 1 pp: 2 vpp: {chunks} ga: 4 pp_comm 0.0"
    assert run(text(header, *rows))["finish_ns"] == expected


def test_pipeline_sends_take_time_and_step_rows_run_once(run):
    once = row(inputs="1000 NONE 0", name="grad_param_compute")
    content = text(
        f"{TRANSFORMER} 1 pp: 3 ga: 1 pp_comm: 50", once, row("100 NONE 0", "200 NONE 0")
    )
    assert run(content, 3)["finish_ns"] == 3 * 300 + 4 * 50 + 1000


def test_reads_a_file_as_people_save_it(run):
    content = "\ufeff# a note\r\ndata\t\t\r\n\r\n1\t\r\n"
    content += "conv\t-1\t5\tnone 0 5 None 0 5 AllReduce 80 1 \r\n\r\n"
    assert run(content)["finish_ns"] == 91


def test_warns_of_a_collective_that_the_strategy_does_not_run(run):
    result = run(text("DATA", row("10 ALLGATHER 100", name="conv")))
    assert result["finish_ns"] == 10
    assert "'conv'" in result["warnings"][0]


@pytest.mark.parametrize(
    ("content", "messages"),
    [
        (text("DATA", row()).replace("\n1\n", "\n3\n"), ["w.txt:2", "declares 3 rows and has 1"]),
        (text("DATTA", row()), ["w.txt:1", "DATTA", "DATA"]),
        (text("DATA", row("1 ALLREDUSE 5")), ["w.txt:3", "ALLREDUSE", "ALLREDUCE"]),
        (text("DATA", row("-1 NONE 5")), ["w.txt:3", "forward time is '-1'"]),
        (text("DATA", row("1 NONE")), ["w.txt:3", "11 columns"]),
        (text("HYBRID_TRANSFORMER", row()), ["model_parallel_NPU_group"]),
        (text(f"{TRANSFORMER} 3", row()), ["4 ranks cannot be split"]),
        (text(f"{TRANSFORMER} 2 all_gpu: 4", row()), ["all_gpu", "all_gpus"]),
        (text(f"{TRANSFORMER} 2 pp: 2", row()), ["pp_comm is missing"]),
        (text(f"{TRANSFORMER} 2 pp: 2 ga: 2 pp_comm: 1", row()), ["equal micro-batches"]),
        (
            text(f"{TRANSFORMER} 2 checkpoints: 0 checkpoint_initiates: 1 0", row()),
            ["no checkpoint"],
        ),
        (text("HYBRID_DLRM 4", row()), ["names layer 4"]),
    ],
)
def test_explains_a_bad_file(rankcast, tmp_path, content, messages):
    (tmp_path / "w.txt").write_text(content)
    error = rankcast("run", "w.txt", "--ranks", 4, status=2).stderr
    assert all(message in error for message in messages), error


def test_asks_for_the_number_of_ranks(rankcast, tmp_path):
    (tmp_path / "w.txt").write_text(text("DATA", row()))
    assert "--ranks" in rankcast("run", "w.txt", status=2).stderr


def test_aicbs_inference_runs_forward_only(run):
    layer = row("100 ALLREDUCE 1000", "7 NONE 0", "7 NONE 0")
    assert run(text(f"{TRANSFORMER} 2 mode: 1 checkpoints: 0", layer))["finish_ns"] == 1100
    staged = text(f"{TRANSFORMER} 1 pp: 2 mode: 1 pp_comm: 50", layer)
    assert run(staged)["finish_ns"] == 100 + 50 + 100


def test_aicbs_other_name_for_expert_groups(run):
    header = f"{TRANSFORMER} 1 expert_parallel_npu_group: 2"
    assert groups(run(text(header, row("0 ALLTOALL_EP 100")), ranks=4)) == {"alltoall": 2}


def test_a_micro_all_gather_has_its_writers_size(run):
    gathered = run(text("MICRO", row(weights="1 ALLGATHER 800", name="micro_test")), ranks=8)
    assert (gathered["finish_ns"], gathered["warnings"]) == (700, [])
    shard = run(text("MICRO", row(weights="1 ALLGATHER 800")), ranks=8)
    assert shard["finish_ns"] == 5600 and "one rank's shard" in shard["warnings"][0]
