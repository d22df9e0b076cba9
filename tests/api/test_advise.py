"""Each piece of advice gives the time that it claims."""

import json

import pytest

MODEL = "--layers 16 --hidden 4096 --heads 16 --seq 2048 --vocab 8192 --gated"


def advised(rankcast, layout, cluster="dgx-h100"):
    rankcast("gen", "transformer", *f"{MODEL} {layout}".split(), "-o", "w.json")
    return rankcast.json("run", "w.json", "--cluster", cluster, "--advise")


@pytest.mark.parametrize(
    ("layout", "cluster", "expected"),
    [
        ("--tp 2 --pp 4 --recompute full", "dgx-h100", "--interleave --recompute --pp"),
        ("--dp 16 --distributed-optimizer", "dgx-h100:nics=1", "--gather-overlap --cluster"),
        ("--dp 16 --experts 16 --ffn 1024 --ep 16 --micro-batch 4", "dgx-h100", "--ep"),
    ],
)
def test_following_advice_gives_its_time(rankcast, layout, cluster, expected):
    result = advised(rankcast, layout, cluster)
    times = [advice["finish_ns"] for advice in result["advice"]]
    assert times == sorted(times) and times[-1] < result["finish_ns"]
    assert set(expected.split()) <= {f for a in result["advice"] for f in a["changed_flags"]}
    for advice in result["advice"]:
        workload, flags = "w.json", {"--cluster": cluster}
        if advice["command"] == "run":
            flags.update([advice["flags"]])
        else:
            rankcast("gen", "transformer", *advice["flags"], "-o", workload := "changed.json")
        followed = rankcast.json(
            "run", workload, *(word for pair in flags.items() for word in pair)
        )
        assert followed["finish_ns"] == advice["finish_ns"], advice
        assert followed["training"]["tokens"] == result["training"]["tokens"]
        assert followed["training"]["fits"]


def test_leaves_out_what_does_not_fit(rankcast, tmp_path):
    layout = "--recompute full"
    roomy = advised(rankcast, layout)
    assert roomy["advice"][0]["change"] == "Recompute nothing"
    memory = roomy["training"]["memory_bytes"]
    (tmp_path / "c.yaml").write_text(f"format: 1\nbase: dgx-h100\ngpu: {{memory: {memory}}}\n")
    assert advised(rankcast, layout, "c.yaml")["advice"] == []


def test_recomputes_only_what_fitting_needs(rankcast, tmp_path):
    memory = advised(rankcast, "--recompute-layers 3")["training"]["memory_bytes"]
    (tmp_path / "c.yaml").write_text(f"format: 1\nbase: dgx-h100\ngpu: {{memory: {memory}}}\n")
    three_layers = advised(rankcast, "--recompute-layers 3", "c.yaml")["finish_ns"]
    [advice] = advised(rankcast, "--recompute full", "c.yaml")["advice"]
    assert advice["finish_ns"] <= three_layers and advice["memory_bytes"] <= memory


def test_a_workload_that_its_flags_no_longer_make_keeps_its_layout(rankcast, tmp_path):
    advised(rankcast, "--pp 4")
    workload = json.loads((tmp_path / "w.json").read_text())
    flags = workload["metadata"]["gen_transformer_flags"]
    flags[flags.index("--layers") + 1] = "8"
    (tmp_path / "w.json").write_text(json.dumps(workload))
    result = rankcast.json("run", "w.json", "--advise")
    assert all(advice["command"] == "run" for advice in result["advice"])
    assert "no longer make this step" in result["warnings"][0]


def test_a_step_without_its_flags_is_told_that_no_layout_was_tried(rankcast, tmp_path):
    advised(rankcast, "--pp 4")
    workload = json.loads((tmp_path / "w.json").read_text())
    del workload["metadata"]
    (tmp_path / "w.json").write_text(json.dumps(workload))
    assert "generate the step again" in rankcast.json("run", "w.json", "--advise")["warnings"][0]


def test_a_step_that_states_only_its_memory_is_not_told_to_be_generated(rankcast, tmp_path):
    advised(rankcast, "--pp 4")
    workload = json.loads((tmp_path / "w.json").read_text())
    del workload["metadata"]
    workload["training"] |= {"tokens": 0, "parameters": 0}
    (tmp_path / "w.json").write_text(json.dumps(workload))
    assert rankcast.json("run", "w.json", "--advise")["warnings"] == []
