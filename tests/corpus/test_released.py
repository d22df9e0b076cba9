"""Every file that a release wrote still opens whole. The counts were taken from the files."""

import json
import shutil

import pytest
import rankcast as rc

RELEASE = "29da6cf"


@pytest.fixture
def released(corpus):
    return corpus / "data/released" / RELEASE


def test_no_stored_file_lacks_a_test(released):
    assert [folder.name for folder in released.parent.iterdir() if folder.is_dir()] == [RELEASE]
    assert sorted(file.name for file in released.iterdir()) == [
        *("calibrated.yaml", "chakra-plan", "et", "events.csv", "events.jsonl", "generated.json"),
        *("greedy.xml", "preset-copy.yaml", "result-a.json", "result-b.json", "ring.json"),
        *("sweep.jsonl", "tree.xml"),
    ]


@pytest.mark.parametrize("name", ["generated.json", "et/w"])
def test_workloads_keep_their_nodes_and_their_training_figures(rankcast, released, name):
    checked = rankcast.json("check", released / name)
    assert (checked["ok"], checked["ranks"], sum(checked["nodes"].values())) == (True, 8, 504)
    stored = json.loads((released / "result-a.json").read_text())["training"]
    training = rankcast.json("run", released / name, "--cluster", "dgx-a100")["training"]
    for key in ("parameters", "tokens", "weight_bytes", "optimizer_bytes", "activation_bytes"):
        assert training[key] == stored[key]


def test_a_calibrated_cluster_keeps_its_fit(rankcast, released):
    for size, time_us in {"32M": 655.2, "256M": 1351.6, "1G": 3932.6}.items():
        flags = ["--cluster", released / "calibrated.yaml", "--ranks", 80, "-b", size]
        [row] = rankcast.json("bench", "all_gather", *flags)["rows"]
        assert row["time_us"] == pytest.approx(time_us, rel=0.2)


def test_a_copied_preset_runs(rankcast, released):
    flags = ["--cluster", released / "preset-copy.yaml"]
    result = rankcast.json("run", released / "generated.json", *flags)
    assert len(result["ranks"]) == 8
    assert result["finish_ns"] > 0


@pytest.mark.parametrize("name", ["greedy.xml", "tree.xml", "chakra-plan/ring"])
def test_plans_are_proved_and_timed(rankcast, released, name):
    checked = rankcast.json("plan", "check", released / name)
    assert checked["correct"]
    [row] = rankcast.json("bench", checked["collective"], "--plan", released / name, "-b", "1M")[
        "rows"
    ]
    assert row["time_us"] > 0


def test_the_plan_that_is_wrong_on_its_second_call_still_opens(rankcast, released):
    done = rankcast("plan", "check", released / "ring.json", "--json", "-", status=None)
    assert json.loads(done.stdout)["steps"] > 0


def test_results_are_compared(rankcast, released):
    files = [released / "result-a.json", released / "result-b.json"]
    before, after = (json.loads(file.read_text()) for file in files)
    compared = rankcast.json("diff", *files)
    assert compared["finish_ns"]["change"] == pytest.approx(
        after["finish_ns"] - before["finish_ns"]
    )
    assert len(compared["ranks"]) == len(before["ranks"])


@pytest.mark.parametrize("name", ["events.csv", "events.jsonl"])
def test_logs_become_timelines(rankcast, released, tmp_path, name):
    rankcast("timeline", released / name, "-o", "t.json")
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    text = (released / name).read_text()
    drawn = [event for event in events if event.get("name") == "forward embedding"]
    assert len([event for event in drawn if event["ph"] == "X"]) == text.count(
        "forward embedding," if name.endswith("csv") else '"forward embedding"'
    )


def test_a_sweep_goes_on_in_a_stored_journal(released, tmp_path):
    journal = shutil.copyfile(released / "sweep.jsonl", tmp_path / "sweep.jsonl")
    stored = journal.read_text()
    rows = rc.sweep(released / "generated.json", cluster="dgx-a100", results=journal, workers=1)
    assert [row.error for row in rows] == [None]
    assert journal.read_text().startswith(stored)
