"""All of `rankcast capture` but the agent's dealings with torch."""

import sys

import pytest
from captured import SCRIPTS, calls_of, capture, classes_of, kernels_of


@pytest.fixture
def bare(rankcast):
    return lambda *words, **options: capture(rankcast, sys.executable, "bare.py", *words, **options)


def gpu_nodes(done):
    nodes = done.step["programs"][0]["workload_graph"]
    return [node for node in nodes if node.get("Device") != "CPU"]


def test_streams_and_waits_become_dependencies(bare, rankcast):
    done = bare("overlapped", ranks=64)
    first, reduction, beside, last = gpu_nodes(done)
    assert first["ID"] in reduction["data_deps"]
    assert reduction["ID"] in last["data_deps"]
    assert reduction["ID"] not in beside["data_deps"]
    assert sum(kernel.get("Count", 1) for kernel in kernels_of(done.step, "CPU")) == 4
    [row] = done.result["classes"]
    assert row["matrix_flops"] == 2 * (1024**3 + 2048**3 + 512**3)
    assert (row["ranks"], row["step"], row["allocated_bytes"]) == ("0-63", 3, 3 << 20)
    assert len(row["ran"]) == 3
    assert done.step["metadata"]["captured_ranks"] == row["ran"]
    forecast = rankcast.json("run", "step.json")
    assert forecast["training"]["memory_bytes"] == 90 << 30
    assert forecast["training"]["fits"] is False


def test_polling_ends_as_a_wait_of_the_host(bare):
    reduction, product = gpu_nodes(bare("polling", ranks=2))
    assert reduction["ID"] in product["data_deps"]


def test_doubts_are_named_and_repeated_by_a_forecast(bare, rankcast):
    warnings = bare("forgetful", ranks=2).result["warnings"]
    assert [text[:39] for text in warnings] == [
        "a.py:2: a doubt",
        "a.py:1: nothing waits for this all_redu",
    ]
    assert rankcast.json("run", "step.json")["warnings"][:2] == warnings


def test_stages_are_found_by_their_sends(bare, rankcast):
    done = bare("pipeline", ranks=1024)
    classes = classes_of(done)
    assert list(classes) == ["0-255", "256-511", "512-767", "768-1023"]
    assert [(ran[0], ran[-1]) for ran in classes.values()] == [
        (first, first + 255) for first in range(0, 1024, 256)
    ]
    assert sum(map(len, classes.values())) == 9
    assert done.result["classes"][1]["matrix_flops"] == 2 * (768**3 + 64**3)
    groups = {
        row["members"]: row["groups"] for row in rankcast.json("check", "step.json")["groups"]
    }
    assert groups[2] == 512 + 256
    assert (rankcast.folder / "step.json").stat().st_size < 10_000


def test_a_ring_needs_no_more_ranks(bare, rankcast):
    assert len(classes_of(bare("ring", ranks=512))["0-511"]) == 3
    assert rankcast.json("check", "step.json")["problems"] == []


def test_an_uneven_all_to_all_splits_a_class(bare):
    done = bare("skewed", ranks=8)
    assert list(classes_of(done)) == ["0, 4", "1-3, 5-7"]
    assert gpu_nodes(done)[0]["CommSizeOut"] == [[[200, 100, 100, 100]] * 4]


def test_calls_of_one_collective_become_one_node(bare):
    assert calls_of(bare("listed", ranks=4).step["programs"][0]) == [["all_gather", 40]]


@pytest.mark.parametrize(
    ("larger", "flags", "classes"),
    [
        ("rank == 0", [], ["0", "1-99"]),
        ("rank == 99", [], ["0-98", "99"]),
        ("rank >= 37", [], ["0-36", "37-99"]),
        ("rank == 5", ["--all-ranks"], ["0-4, 6-7", "5"]),
    ],
)
def test_ranks_that_differ_get_their_own_class(bare, larger, flags, classes):
    done = bare("uneven", larger, ranks=8 if flags else 100, flags=flags)
    assert list(classes_of(done)) == classes
    assert sum(map(len, classes_of(done).values())) <= 12


@pytest.mark.parametrize(("larger", "step"), [("step < 3", 4), ("step % 2 == 0", 4), ("False", 3)])
def test_it_runs_until_two_steps_agree(bare, larger, step):
    result = bare("uneven", larger).result
    assert (result["classes"][0]["step"], result["warnings"]) == (step, [])


@pytest.mark.parametrize(
    ("steps", "kept", "warning"),
    [(100, 5, "raise --max-steps"), (2, 2, "let it take more"), (1, 1, "its setup is counted")],
)
def test_steps_that_never_agree_are_named(bare, monkeypatch, steps, kept, warning):
    monkeypatch.setenv("STEPS", str(steps))
    result = bare("growing", flags=["--max-steps", 5]).result
    assert result["classes"][0]["matrix_flops"] == 2 * (64 * kept) ** 3
    assert warning in result["warnings"][0]


@pytest.mark.parametrize(
    ("name", "status", "message"),
    [
        ("mismatched", 1, "its ranks do not fit together"),
        ("failing", 1, "AssertionError: only on the others"),
        ("unsupported", 2, "cannot be captured: cudaIpcGetMemHandle"),
    ],
)
def test_failures_are_explained(bare, name, status, message):
    assert message in bare(name, ranks=2, status=status).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "s.json", "--", "deepspeed", "train.py"], "needs no launcher"),
        (["-o", "s.json", "--", sys.executable, "-c", "pass"], "it never imported torch"),
        (["-o", "s.txt", "--", "python", "train.py"], "which format to write"),
        (["--", "python", "train.py"], "give -o step.json"),
    ],
)
def test_bad_commands_are_refused(rankcast, words, message):
    assert message in rankcast("capture", *words, status=2).stderr


@pytest.mark.parametrize(("version", "cuda"), [("2.16.0+cpu", None), ("2.4.1", "12.1")])
def test_other_builds_of_torch_are_refused(rankcast, version, cuda):
    (rankcast.folder / "torch.py").write_text(
        f"__version__ = {version!r}\nclass version:\n    cuda = {cuda!r}\n"
    )
    done = rankcast("capture", "-o", "s.json", "--", sys.executable, "-c", "import torch", status=2)
    assert f"torch {version}, a build" in done.stderr


def test_python_captures_and_forecasts():
    import rankcast

    result = rankcast.capture([sys.executable, SCRIPTS / "bare.py", "ring"], ranks=4)
    assert result.classes[0].sends == 1
    with pytest.warns(rankcast.RankcastWarning, match="does not fit"):
        assert rankcast.run(result.workload).finish_ns > 0
