"""Steps and presets that once were wrong."""

import json

import pytest


def step(rankcast, flags, cluster):
    rankcast("gen", "transformer", *flags.split(), "-o", "s.json")
    return rankcast.json("run", "s.json", "--cluster", cluster)


@pytest.mark.parametrize(("kind", "tflops"), [("fp8", 1979), ("tf32", 495), ("fp32", 67), (2, 989)])
def test_a_product_runs_at_the_peak_of_its_type(rankcast, tmp_path, kind, tflops):
    node = {"ID": 0, "NodeType": "Compute", "M": 8192, "N": 8192, "K": 8192, "InputType": kind}
    (tmp_path / "w.json").write_text(json.dumps({"format": 1, "workload_graph": [node]}))
    rankcast("convert", "w.json", "copy.et")
    for workload in ("w.json", "copy"):
        result = rankcast.json("run", workload, "--cluster", "dgx-h100")
        assert result["finish_ns"] == pytest.approx(2 * 8192**3 / tflops / 1e3)


def test_a_type_that_the_gpu_lacks_is_named(rankcast):
    result = step(rankcast, "--model llama3-8b --layers 1 --precision fp8", "dgx-a100")
    assert "no peak for the number type" in result["warnings"][0]


def test_an_h200_has_the_memory_that_it_reports(rankcast):
    training = step(rankcast, "--model llama3-8b --seq 3072", "dgx-h200")["training"]
    assert training["capacity_bytes"] == 143_771 * 2**20
    assert training["fits"]


def test_mfu_is_given_by_both_conventions(rankcast):
    flags = "--model llama3-8b --seq 131072 --tp 8 --sequence-parallel"
    training = step(rankcast, flags, "dgx-a100")["training"]
    assert training["causal_mfu"] / training["mfu"] == pytest.approx(48.8 / 82.8, rel=0.002)
