"""The analysis in a result, and `rankcast diff`."""

import json

import pytest
from support.small_step import write_many_ranks, write_step


@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_figures_are_those_worked_out_by_hand(rankcast, tmp_path, engine):
    result = rankcast.json(*write_step(tmp_path), "--engine", engine)
    assert result["finish_ns"] == 6200
    path = {part: time for part, time in result["critical_path"].items() if time}
    assert path == {"compute_ns": 3400, "collective_ns": 2200, "p2p_ns": 600}
    assert result["free_network_ns"] == 3400
    [reduce] = result["collectives"]
    assert (reduce["collective"], reduce["count"], reduce["bytes"]) == ("all_reduce", 1, 2000)
    assert (reduce["time_ns"], reduce["waiting_ns"], reduce["critical_ns"]) == (2200, 1000, 2200)
    assert reduce["busbw_gb_s"] == pytest.approx(2000 / 2200)
    assert result["messages"] == {"count": 1, "bytes": 500, "time_ns": 600}
    links = [(link["link"], link["bytes"]) for link in result["busiest_links"]]
    assert links == [("gpu0 -> gpu1", 2500), ("gpu1 -> gpu0", 2000)]
    assert result["busiest_links"][0]["utilisation"] == pytest.approx(2500 / 6200)
    assert result["stragglers"] == [{"rank": 1, "collectives": 1, "delay_ns": 2000}]


def test_the_summary_shows_the_analysis(rankcast, tmp_path):
    text = " ".join(rankcast(*write_step(tmp_path)).stdout.split())
    assert "Critical path compute 3.4 us 54.8% collectives 2.2 us 35.5%" in text
    assert "With a free network the step takes 3.4 us" in text
    assert "Ranks that others wait for rank 1 2 us" in text


def test_the_second_run_can_be_left_out(rankcast, tmp_path):
    arguments = [*write_step(tmp_path), "--free-network", "never"]
    assert rankcast.json(*arguments)["free_network_ns"] is None
    assert "--free-network always" in rankcast(*arguments).stdout


def test_one_slow_rank_is_named(rankcast, tmp_path):
    result = rankcast.json(*write_many_ranks(tmp_path, ranks=8, layers=10))
    assert result["stragglers"] == [{"rank": 5, "collectives": 10, "delay_ns": 10_000}]
    assert result["free_network_ns"] == 20_000


def test_diff_accounts_for_a_slower_link(rankcast, tmp_path):
    arguments = write_step(tmp_path)
    rankcast(*arguments, "--json", "a.json")
    rankcast(*[word.replace("1GB/s", "0.5GB/s") for word in arguments], "--json", "b.json")
    change = rankcast.json("diff", "a.json", "b.json")
    assert change["finish_ns"] == {"before": 6200, "after": 8700, "change": 2500}
    parts = {part["part"]: part["time_ns"]["change"] for part in change["critical_path"]}
    assert (parts["compute"], parts["collectives"], parts["point to point"]) == (0, 2000, 500)
    assert change["collectives"][0]["critical_ns"]["change"] == 2000
    assert [rank["exposed_comm_ns"]["change"] for rank in change["ranks"]] == [2500, 2500]
    assert change["links"][0]["link"] == "gpu0 -> gpu1"
    assert change["links"][0]["busy_ns"]["change"] == 2500
    assert "+2.5 us, +40.3%" in rankcast("diff", "a.json", "b.json").stdout

    same = rankcast.json("diff", "a.json", "a.json")
    assert same["collectives"] == same["ranks"] == same["links"] == []


def test_diff_puts_the_rank_that_slowed_down_first(rankcast, tmp_path):
    arguments = write_many_ranks(tmp_path, ranks=8, layers=2)
    rankcast(*arguments, "--json", "a.json")
    step = tmp_path / "many.json"
    step.write_text(step.read_text().replace("2000", "3000"))
    rankcast(*arguments, "--json", "b.json")
    assert rankcast.json("diff", "a.json", "b.json")["ranks"][0]["rank"] == 5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"format": 2, "finish_ns": 1}, "format 2"),
        ({"format": 1, "rows": []}, "not the result of a run"),
        ([], "not the result of a run"),
        ({"format": 1, "finish_ns": "soon", "ranks": []}, "soon"),
    ],
)
def test_diff_refuses_other_files(rankcast, tmp_path, content, message):
    (tmp_path / "a.json").write_text(json.dumps(content))
    done = rankcast("diff", "a.json", "a.json", status=2)
    assert message in done.stderr and "a.json" in done.stderr and not done.stdout
