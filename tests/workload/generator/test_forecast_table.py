"""`bench/steps.py --forecast`, on rows that name no model, source or result."""

import csv

import pytest
from step_runs import TrainingJob, estimate_overlap, extend_layers, simulate
from steps import write_forecasts

JOB = {"framework": "megatron", "gpu": "H100", "gpus": 8, "layers": 8, "hidden": 2048, "heads": 16}
JOB |= {"ffn": 8192, "mlp": "swiglu", "vocab": 32000, "seq": 4096, "global_batch": 64}
JOB |= {"sharding": "zero1", "recompute": "none"}
EXPERTS = {"experts": 16, "top_k": 2, "expert_ffn": 1024, "ep": 8, "etp": 1}


@pytest.fixture
def forecast(rankcast, tmp_path):
    def run(*changes):
        rows = [JOB | {"id": place} | change for place, change in enumerate(changes)]
        with (tmp_path / "in.csv").open("w", newline="") as file:
            table = csv.DictWriter(file, list({column: 0 for row in rows for column in row}))
            table.writeheader()
            table.writerows(rows)
        write_forecasts(rankcast.path, tmp_path / "in.csv", tmp_path / "out.csv")
        return list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))

    return run


def test_a_row_gives_the_step_of_its_flags(rankcast, forecast):
    flags = "--layers 8 --hidden 2048 --heads 16 --gated --vocab 32000 --seq 4096 --dp 8"
    flags += " --global-batch 64 --stack megatron --gradient-type bf16"
    rankcast("gen", "transformer", *flags.split(), "-o", "s.json")
    result = rankcast.json("run", "s.json", "--cluster", "dgx-h100")
    (row,) = forecast({})
    assert float(row["step_s"]) == pytest.approx(result["finish_ns"] / 1e9, rel=1e-4)
    allocated = result["training"]["allocated_bytes"] / 2**30
    assert (float(row["allocated_gib"]), row["fits"]) == (round(allocated, 2), "1")


def test_every_kind_of_row_has_a_forecast(forecast):
    rows = forecast(
        {"framework": "another", "sharding": "fsdp", "shard_group": 4, "compile": 0},
        {"framework": "", "sharding": "", "mlp": "", "recompute": "some_layers"},
        {"gpu": "GB300", "precision": "fp4", "recipe": "", "offload": "3", "cuda_graph": "full"},
        {"gpu": "A100", "network": "400Gb/node", "gpus": 16, "precision": "fp16"},
        {"gpu": "H100-500W", "framework": "torchtitan", "cp": 2, "cp_kind": "allgather"},
        {"pp": 4, "vp": 2, "global_batch": 22, "recompute": "2layers"},
        {"tp": 2, "kv_lora": 512, "q_lora": 0, "rope_dim": 64, "mtp": 1, "window": 128},
        EXPERTS | {"gpu": "GB200", "precision": "fp8", "recipe": "mxfp8", "routing": "balanced"},
        EXPERTS | {"gpus": 16, "ep": 16, "dispatcher": "deepep", "ep_overlap": 1, "ffn": ""},
        EXPERTS | {"framework": "hai-llm", "pp": 2, "routing": "learned"},
    )
    assert all(0.01 < float(row["step_s"]) < 10 for row in rows)


def test_a_row_without_a_forecast_spoils_no_other(forecast, capsys):
    rows = forecast({"gpu": "TPU"}, {"layers": "many"}, {"tp": 3}, {})
    assert [bool(row["step_s"]) for row in rows] == [False, False, False, True]
    assert "no preset for the GPU 'TPU'" in capsys.readouterr().err


def test_only_what_a_row_leaves_open_is_recomputed_to_fit(forecast):
    large = {"layers": 32, "micro_batch": 8}
    stated, unstated = forecast(large, large | {"recompute": ""})
    assert (stated["fits"], unstated["fits"]) == ("0", "1")
    assert float(unstated["step_s"]) > float(stated["step_s"])


@pytest.mark.parametrize(("shortcut", "fsdp"), [(extend_layers, True), (estimate_overlap, False)])
def test_a_shortcut_stays_near_the_whole_simulation(rankcast, shortcut, fsdp):
    flags = {"model": "qwen3-30b-a3b", "stack": "megatron", "layers": 12, "dp": 16, "ep": 4}
    flags |= {"micro_batch": 4, "global_batch": 256, "fsdp": fsdp}
    job = TrainingJob(flags, "dgx-h100", {})
    short, whole = shortcut(rankcast.path, job), simulate(rankcast.path, job)
    assert short.seconds == pytest.approx(whole.seconds, rel=0.03)
    assert short.allocated_gib == whole.allocated_gib
