"""Generated Chakra traces run, on equal GPUs and on GPUs of slightly different speeds."""

import json

import pytest


@pytest.mark.parametrize(
    "pattern", ["stg_llama_dp2_tp2_pp2", "stg_moe*", "stg_two_jobs_8", "micro_*"]
)
def test_traces_finish_and_the_engines_agree(rankcast, corpus, pattern):
    folders = sorted((corpus / "data/traces").glob(pattern))
    assert folders
    for folder in folders:
        even = rankcast.json("run", folder)
        assert even["finish_ns"] > 0
        speeds = [
            {"ranks": r, "speed": 1 - (r * 7 % 13 + 1) / 400} for r in range(len(even["ranks"]))
        ]
        cluster = ("--cluster", json.dumps({"base": "dgx-h100", "overrides": speeds}))
        uneven = rankcast.json("run", folder, *cluster)
        assert uneven["finish_ns"] == pytest.approx(even["finish_ns"], rel=0.1)
        assert (
            rankcast.json("run", folder, *cluster, "--engine", "reference")["ranks"]
            == uneven["ranks"]
        )
        for rank in uneven["ranks"]:
            parts = rank["compute_ns"] + rank["exposed_comm_ns"] + rank["other_ns"]
            assert parts == pytest.approx(rank["finish_ns"], abs=1e-3)
