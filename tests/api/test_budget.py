"""Days, cost and goodput, for a step of exactly 10 seconds on 2 GPUs."""

import json
import math

import pytest


@pytest.fixture
def training(rankcast, tmp_path):
    nodes = [{"ID": 0, "NodeType": "Compute", "ComputeTime": "10s"}]
    (tmp_path / "w.json").write_text(json.dumps({"format": 1, "ngpus": 2, "workload_graph": nodes}))
    return lambda *flags: rankcast.json("run", "w.json", "--step-tokens", 1000, *flags)["training"]


def test_days_and_cost(training):
    # 86,400 steps of 10 s are 10 days, and 480 hours of two GPUs.
    figures = training("--tokens", "86.4M", "--price", 2.5)
    assert [figures[key] for key in ("days", "gpu_hours", "cost")] == pytest.approx([10, 480, 1200])
    assert (figures["tokens_per_second"], figures["goodput"]) == (100, None)


def test_the_checkpoint_interval_is_the_best_whole_number_of_steps(training):
    # 18,000 failures in a million hours, on two GPUs, come every 100,000 s.
    def goodput(interval):
        return interval / (1e5 * math.exp(300 / 1e5) * math.expm1((interval + 20) / 1e5))

    flags = ["--failure-rate", 18000, "--checkpoint-seconds", 20, "--restart-seconds", 300]
    figures = training("--tokens", "86.4M", *flags)
    best = max(range(10, 10000, 10), key=goodput)
    assert figures["checkpoint_interval_s"] == best == pytest.approx(math.sqrt(2 * 20 * 1e5), 0.01)
    assert figures["goodput"] == pytest.approx(goodput(best))
    assert figures["days"] == pytest.approx(10 / goodput(best))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--tokens 1T", "--step-tokens"),
        ("--tokens 1Q", "'1Q' is not a number"),
        ("--failure-rate 20", "--checkpoint-seconds"),
        ("--checkpoint-seconds 20", "--failure-rate"),
        ("--failure-rate 1e6 --checkpoint-seconds 1e6", "almost never reach a checkpoint"),
    ],
)
def test_refuses_an_incomplete_budget(rankcast, training, flags, message):
    done = rankcast("run", "w.json", *flags.split(), status=2)
    assert message in done.stderr.replace('"', "'")
