"""--log and the flags that choose its events."""

import csv
import json

import pytest
from support.small_step import HOSTILE, write_step


@pytest.fixture
def log(rankcast, tmp_path):
    def rows(*flags):
        rankcast(*write_step(tmp_path), "--log", "log.jsonl", *flags)
        return [json.loads(line) for line in (tmp_path / "log.jsonl").read_text().splitlines()]

    return rows


def intervals(rows):
    return sorted((row["rank"], row["name"], row["start_ns"], row["end_ns"]) for row in rows)


def test_each_node_is_a_row(log):
    rows = log()
    assert intervals(rows) == [
        (0, "forward", 0, 1000),
        (0, "gradients", 3000, 5200),
        (0, "put", 5200, 5800),
        (1, HOSTILE, 5800, 6200),
        (1, "forward", 0, 3000),
        (1, "get", 5200, 5800),
        (1, "gradients", 3000, 5200),
    ]
    by_name = {(row["rank"], row["name"]): row for row in rows}
    assert by_name[0, "gradients"]["reached_ns"] == 1000
    assert by_name[0, "gradients"]["algorithm"] == "ring"
    assert by_name[0, "put"]["flow"] == by_name[1, "get"]["flow"] != by_name[0, "gradients"]["flow"]


def test_plan_steps_and_links_carry_the_runs_bytes(log):
    rows = log("--events", "plan-step,link")
    transfers = [row for row in rows if row["event"] == "plan-transfer" and row["rank"] == 0]
    assert intervals(transfers) == [(0, "transfer", 3000, 4100), (0, "transfer", 4100, 5200)]
    links = [row for row in rows if row["event"] == "link"]
    assert sum((row["end_ns"] - row["start_ns"]) * row["rate_gb_s"] for row in links) == 4500
    assert {row["event"] for row in rows} == {"plan-transfer", "plan-wait", "link"}


def test_filters_combine(log):
    assert intervals(log("--events", "P2P", "--event-ranks", "1")) == [(1, "get", 5200, 5800)]
    assert intervals(log("--event-window", "5.8us:")) == [(1, HOSTILE, 5800, 6200)]
    assert {row["name"] for row in log("--event-window", ":1us")} == {"forward"}


def test_csv_keeps_a_name_as_text(rankcast, tmp_path):
    name = '=SUM(1,"2")\nµ'
    rankcast(*write_step(tmp_path, name), "--log", "log.csv")
    with open(tmp_path / "log.csv", newline="", encoding="utf-8") as file:
        last = list(csv.DictReader(file))[-1]
    assert (last["format"], last["name"], last["end_ns"]) == ("1", "'" + name, "6200")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--events", "colective"], "collective"),
        (["--event-ranks", "0-2"], "no rank 2"),
        (["--event-ranks", "1-0"], "0-3,8"),
        (["--event-window", "2us:1us"], "FROM:UNTIL"),
        (["--timeline", "t.txt"], ".pftrace"),
        (["--report", "log.csv"], "its own file"),
        (["--report", "nowhere/r.html"], "nowhere"),
        (["--free-network", "maybe"], "always"),
    ],
)
def test_a_bad_flag_leaves_no_file(rankcast, tmp_path, flags, message):
    done = rankcast(*write_step(tmp_path), "--log", "log.csv", *flags, status=2)
    assert message in done.stderr and not done.stdout
    assert [file.name for file in tmp_path.iterdir()] == ["step.json"]
