"""Captures of real PyTorch. `make test-capture` installs it, and sets RANKCAST_TORCH_PYTHON."""

import json
import os
import subprocess

import pytest
from captured import SCRIPTS, calls_of, capture, kernels_of
from docs.guide import GUIDES, follow, needs_torch

PYTHON = os.environ.get("RANKCAST_TORCH_PYTHON")
TRAINERS = ["ddp", "fsdp", "tensor_parallel", "pipeline", "experts"]
pytestmark = pytest.mark.skipif(not PYTHON, reason="RANKCAST_TORCH_PYTHON is not set")


@pytest.fixture(autouse=True, scope="module")
def keep_bytecode():
    """Without it, each import of torch takes several times as long."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture(scope="module")
def on_cpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oracle")
    subprocess.run([PYTHON, SCRIPTS / "oracle.py", folder, *TRAINERS], check=True, timeout=600)
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(4)]


@pytest.fixture
def feature(rankcast):
    return lambda name, **options: capture(rankcast, PYTHON, "features.py", name, **options)


@pytest.fixture
def habit(rankcast):
    return lambda *words, **options: capture(rankcast, PYTHON, "habits.py", *words, **options)


def line_of(comment, script="features.py"):
    lines = (SCRIPTS / script).read_text().splitlines()
    return f"{script}:{[line.endswith(f'  # {comment}') for line in lines].index(True) + 1}"


def products_of(done):
    keys = ("M", "N", "K", "Batch", "InputType")
    defaults = {"Batch": 1, "InputType": 2}
    products = [kernel for kernel in kernels_of(done.step) if kernel["Kind"] == "gemm"]
    return {tuple({**defaults, **kernel}[key] for key in keys) for kernel in products}


@pytest.mark.xdist_group("on_cpus")
@pytest.mark.parametrize("name", TRAINERS)
def test_a_capture_equals_a_real_run_on_cpus(rankcast, on_cpus, name):
    done = capture(rankcast, PYTHON, "train.py", name, ranks=4)
    assert [text for text in done.result["warnings"] if "--expert-skew" not in text] == []
    assert len(done.result["classes"]) == (4 if name == "pipeline" else 1)
    for row, program in zip(done.result["classes"], done.step["programs"], strict=True):
        for rank in row["ran"]:
            real = on_cpus[rank][name]
            assert real["calls"]
            assert (calls_of(program), row["matrix_flops"]) == (real["calls"], real["flops"])


def test_a_skew_loads_the_first_experts(rankcast):
    done = capture(rankcast, PYTHON, "train.py", "experts", ranks=3, flags=["--expert-skew", 1])
    # 256 tokens choose two each. The first expert's share is capped at every token, and the others
    # split the rest as 1/2 to 1/3. A token has 256 bytes.
    nodes = done.step["programs"][0]["workload_graph"]
    sizes = next(node["CommSizeOut"][0] for node in nodes if "CommSizeOut" in node)
    assert sizes == [[256 * 256, 154 * 256, 102 * 256]] * 3


def test_kernels_have_their_shapes_and_types(feature):
    done = feature("shapes")
    assert products_of(done) == {
        (2 * 32 * 32, 16, 8 * 9, 1, "tf32"),
        (16, 8 * 9, 2 * 32 * 32, 1, "tf32"),
        (16, 32, 64, 4, 2),
        (128, 128, 64, 1, 1),
        (48, 24, 40, 1, 2),
    }
    # Each of three backends does two products forward and five backward, on half of the scores.
    one_product = 2 * (2 * 4 * 256 * 128) * 64
    assert done.result["classes"][0]["attention_flops"] == 3 * 7 * one_product
    copies = [kernel["Bytes"] for kernel in kernels_of(done.step) if kernel["Kind"] == "host_copy"]
    # A convolution reads its image once, and not once for each place of its filter.
    forward = next(kernel for kernel in kernels_of(done.step) if kernel.get("K") == 8 * 9)
    assert forward["Bytes"] == 4 * (2 * (8 + 16) * 32 * 32 + 16 * 8 * 9)
    assert (copies, done.result["warnings"]) == ([2 * 8 * 32 * 32 * 4], [])


def test_guesses_are_named_with_their_lines(feature, rankcast):
    (rankcast.folder / "weights.pt").write_text("real")
    costs = "COSTS = {'mine::declared': lambda x: {'flops': 1000 * len(x), 'bytes': 8}}"
    (rankcast.folder / "costs.py").write_text(costs)
    done = feature("doubts", ranks=2, flags=["--costs", "costs.py"])
    expected = {
        "unknown": "the cost of aten::_fft_r2c is not known",
        "triton": "the cost of the Triton kernel scan is not known",
        "branch": "a branch depends on a guessed value",
        "read": "a guessed value is read",
        "save": "a checkpoint was not saved",
        "forgotten": "nothing waits for this all_reduce",
    }
    warnings = "\n".join(done.result["warnings"])
    assert [
        key for key, text in expected.items() if f"{line_of(key)}: {text}" not in warnings
    ] == []
    assert len(done.result["warnings"]) == len(expected)
    row = done.result["classes"][0]
    assert (row["attention_flops"], row["matrix_flops"]) == (64_000, 2 * 64**3)
    assert (rankcast.folder / "weights.pt").read_text() == "real"


def test_compiled_kernels_are_fused(feature):
    done = feature("compiled")
    row = done.result["classes"][0]
    assert (row["kernels"], products_of(done)) == (3, {(512, 512, 512, 1, 2)})
    # Ten of the mask's sixteen blocks hold scores.
    assert row["attention_flops"] == 2 * 2 * 2 * 512 * 512 * 64 * 10 / 16
    [warning] = done.result["warnings"]
    assert f"{line_of('routed')}: the scores here are not computed" in warning


def test_a_graph_costs_the_host_one_launch(feature):
    done = feature("graph")
    assert done.result["classes"][0]["matrix_flops"] == 10 * 2 * 256**3
    assert sum(kernel.get("Count", 1) for kernel in kernels_of(done.step, "CPU")) <= 3


def test_a_step_that_does_not_fit_is_still_captured(feature, rankcast):
    assert feature("overfull").result["classes"][0]["allocated_bytes"] >> 30 == 90
    assert rankcast.json("run", "step.json")["training"]["fits"] is False


def test_what_cannot_be_captured_is_refused(feature):
    message = feature("guessed_shape", status=2).stderr
    assert f"{line_of('mask')}: the shape that index gives depends on values" in message
    assert "symmetric memory cannot be captured" in feature("symmetric", status=2).stderr


def test_real_checkpoints_are_neither_replaced_nor_deleted(habit, rankcast):
    real = ["last.pt", "other.pth", "old.ckpt", "checkpoint-5/state.json"]
    (rankcast.folder / "checkpoint-5").mkdir()
    for name in real:
        (rankcast.folder / name).write_text("real")
    assert "a real checkpoint was not deleted" in habit("checkpoints").stderr
    assert [(rankcast.folder / name).read_text() for name in real] == ["real"] * 4
    assert [name for name in ("best", "checkpoint-6") if (rankcast.folder / name).exists()] == []
    assert (rankcast.folder / "log.txt").read_text() == "written"


def test_unusual_layers_run_without_an_optimizer(habit):
    recurrent, no_optimizer = habit("unusual_layers").result["warnings"]
    assert f"{line_of('recurrent', 'habits.py')}: a recurrent layer" in recurrent
    assert "each backward pass is taken to end a step" in no_optimizer


def test_a_step_spans_every_optimizer(habit):
    # Each of six passes has a product forward, and one for the weight's gradient.
    assert habit("adversaries").result["classes"][0]["matrix_flops"] == 6 * 2 * 2 * 64**3


def test_a_script_may_be_launched_and_spawn_its_ranks(rankcast):
    command = [PYTHON, "-m", "torch.distributed.run", "--master-addr=127.0.0.1"]
    command += [SCRIPTS / "habits.py", "spawned"]
    done = rankcast("capture", "--ranks", 2, "-o", "step.json", "--", *command)
    step = json.loads((rankcast.folder / "step.json").read_text())
    assert calls_of(step["programs"][0]) == [["all_reduce", 64 * 64 * 4], ["all_reduce", 8]]
    assert f"{line_of('gloo', 'habits.py')}: this call is on a gloo group" in done.stderr
    assert f"{line_of('mirrored', 'habits.py')}: a value from other ranks" in done.stderr
    assert "the launcher asks for a world of 1, and --ranks makes it 2" in done.stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["spawned", "gloo"], 2, "gloo carries tensors of the GPU"),
        (["forked"], 2, "a process that the script has started would train"),
        (["mistaken"], 1, "mat1 and mat2 shapes cannot be multiplied (64x32 and 64x32)"),
    ],
)
def test_failures_are_explained(habit, words, status, message):
    stderr = habit(*words, ranks=2, status=status).stderr
    assert message in stderr
    assert "rankcast_capture" not in stderr


@pytest.mark.parametrize("page", [p for p in GUIDES if needs_torch(p)], ids=lambda p: p.stem)
def test_guide_runs(rankcast, page):
    assert follow(page, rankcast.path, rankcast.folder, PYTHON)
    if page.stem == "forecast-a-script":
        step = json.loads((rankcast.folder / "step.json").read_text())
        flops = sum(
            2 * kernel["M"] * kernel["N"] * kernel["K"] * kernel.get("Count", 1)
            for kernel in kernels_of(step)
            if kernel["Kind"] == "gemm"
        )
        # Six FLOPs for each token and each weight of a product.
        assert flops == 6 * 4 * 2048 * (24 * 12 * 2048**2 + 2048 * 32000)
