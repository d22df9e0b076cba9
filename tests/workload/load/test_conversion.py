"""What a conversion must carry over besides the nodes."""

import json

import pytest
from support.forecasts import assert_survives_conversion, finish_times


def save(path, nodes, **top):
    path.write_text(json.dumps({"ngpus": 16, "workload_graph": nodes} | top))


def test_a_barrier_moves_no_data_whatever_its_size(rankcast, tmp_path):
    barrier = {"ID": 0, "NodeType": "Communication", "comm_type": "Barrier"}
    save(tmp_path / "plain.json", [barrier])
    save(tmp_path / "sized.json", [barrier | {"CommSize": "4M"}])
    ring = ["--cluster", "ring:16"]
    assert finish_times(rankcast, "sized.json", *ring) == finish_times(
        rankcast, "plain.json", *ring
    )
    assert_survives_conversion(rankcast, "sized.json", *ring)


def test_what_a_reader_assumed_is_still_said_after_conversion(rankcast, tmp_path):
    node = {"id": 0, "name": "s", "type": "COMM_SEND_NODE", "duration_micros": 5}
    (tmp_path / "w.0.json").write_text(json.dumps([node]))
    expected = rankcast.json("run", "w.0.json")["warnings"]
    assert "without a peer" in expected[0]
    for source, copy in [("w.0.json", "a/w.et"), ("a/w", "b/w.json"), ("b/w.json", "c/w.et")]:
        rankcast("convert", source, copy)
        assert rankcast.json("run", copy[0] + "/w")["warnings"] == expected


@pytest.mark.parametrize("copy", ["out/w.json", "out/w.et"])
def test_no_warning_is_doubled_and_none_of_an_idle_flag_is_kept(rankcast, tmp_path, copy):
    node = {"ID": 0, "NodeType": "Compute", "ComputeTime": 0, "FLOPs": 100}
    save(tmp_path / "w.json", [node], time_unit="ns")
    assert "not used" in rankcast("convert", "w.json", copy, "--time-unit", "us").stderr
    (warning,) = rankcast.json("run", "out/w")["warnings"]
    assert "a ComputeTime of 0" in warning


def test_ranks_of_one_program_keep_their_own_figures_in_et(rankcast):
    flags = ["--model", "llama3-8b", "--layers", 2, "--tp", 2, "--pp", 2, "--dp", 2]
    for name, more in [("plain", []), ("uneven", ["--jitter", 0.1])]:
        for copy in (f"{name}.json", f"{name}/w.et"):
            rankcast("gen", "transformer", *flags, *more, "-o", copy)
        assert finish_times(rankcast, f"{name}/w") == finish_times(rankcast, f"{name}.json")
