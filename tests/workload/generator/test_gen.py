"""`gen transformer`, and what `run` makes of its steps."""

import json

import pytest

LAYERS, HIDDEN, SEQ = 8, 1024, 512
MODEL = ["--layers", LAYERS, "--hidden", HIDDEN, "--heads", 8, "--seq", SEQ]
LAYER_FLOPS = 3 * (24 * SEQ * HIDDEN**2 + 4 * SEQ**2 * HIDDEN)
PEAK = 1e14


@pytest.fixture
def step(rankcast, tmp_path):
    """Runs on GPUs and links that cost nothing but FLOPs, unless `gpu` gives other figures."""

    def forecast(*flags, run=(), links="1000TB/s", **gpu):
        model = MODEL[:-2] if "--seq" in flags else MODEL
        rankcast("gen", "transformer", *model, "--vocab", 1, *flags, "-o", "step.json")
        gpu = {"peak_flops": "100 TFLOP/s", "memory_bandwidth": "1000000 TB/s"} | gpu
        cluster = {"base": f"full:16,bandwidth={links},latency=0", "gpu": gpu}
        (tmp_path / "cluster.yaml").write_text(json.dumps(cluster))
        return rankcast.json("run", "step.json", "--cluster", "cluster.yaml", *run)

    return forecast


@pytest.mark.parametrize(
    ("stages", "chunks", "batches"), [(1, 1, 3), (4, 1, 1), (4, 1, 8), (4, 2, 8), (2, 4, 2)]
)
def test_pipeline_bubble(step, stages, chunks, batches):
    result = step("--pp", stages, "--interleave", chunks, "--global-batch", batches)
    slots = batches + (stages - 1) / chunks
    seconds = slots * LAYERS / stages * LAYER_FLOPS / PEAK
    assert result["finish_ns"] == pytest.approx(seconds * 1e9, rel=1e-3)
    assert result["training"]["mfu"] == pytest.approx(batches / slots, rel=1e-3)
    assert result["training"]["tokens_per_second"] == pytest.approx(
        batches * SEQ / seconds, rel=1e-3
    )


def test_zero_bubble_fills_two_thirds_of_the_bubble(step):
    # With a sequence this short, the three passes are equal: the bubble is (p - 1)(F + B - W).
    flags = ["--seq", 16, "--micro-batch", 32, "--pp", 4, "--global-batch", 32 * 8]
    plain, filled = step(*flags), step(*flags, "--schedule", "zero-bubble")
    assert filled["finish_ns"] / plain["finish_ns"] == pytest.approx((8 + 1) / (8 + 3), rel=0.01)


@pytest.mark.parametrize("stages", [2, 4, 8])
def test_dualpipe_has_its_published_bubble(step, stages):
    # (p / 2 - 1)(F&B + B - 3W), where F&B is 3 passes, B 2 and W 1.
    flags = ["--seq", 16, "--micro-batch", 32, "--pp", stages, "--global-batch", 32 * 20]
    result = step(*flags, "--schedule", "dualpipe")
    assert result["training"]["mfu"] >= 60 / (60 + (stages / 2 - 1) * 2) - 0.01


@pytest.mark.parametrize(
    ("layout", "flag"),
    [
        (["--tp", 4, "--sequence-parallel"], ["--tp-overlap"]),
        (["--cp", 4, "--seq", 8192], ["--cp-kind", "ring"]),
        (["--dp", 4, "--distributed-optimizer"], ["--gather-overlap"]),
        (["--dp", 4, "--experts", 4, "--ep", 4, "--global-batch", 32], ["--ep-overlap"]),
    ],
)
def test_overlap_hides_communication(step, layout, flag):
    plain = step(*layout, links="100GB/s")["ranks"][0]
    overlapped = step(*layout, *flag, links="100GB/s")["ranks"][0]
    assert overlapped["compute_ns"] == pytest.approx(plain["compute_ns"], rel=1e-3)
    assert overlapped["exposed_comm_ns"] < 0.6 * plain["exposed_comm_ns"]


def test_narrow_products_run_at_their_peak_and_attention_does_not(step):
    result = step("--precision", "fp8", peak_flops_fp8="200 TFLOP/s")
    flops = 3 * (12 * SEQ * HIDDEN**2 + 4 * SEQ**2 * HIDDEN)
    assert result["finish_ns"] == pytest.approx(LAYERS * flops / PEAK * 1e9, rel=1e-3)


def test_cuda_graphs_take_the_host_out(step):
    flags = ["--experts", 4, "--cuda-graphs"]
    none, partial, full = (
        step(*flags, kind, launch_interval="1 ms")["ranks"][0]["other_ns"]
        for kind in ("none", "partial", "full")
    )
    assert none > partial > full == 0


def test_a_stack_is_only_a_preset_of_flags(rankcast, tmp_path):
    def written(*flags):
        rankcast("gen", "transformer", *MODEL, "--tp", 2, *flags, "-o", "s.json")
        return json.dumps({**json.loads((tmp_path / "s.json").read_text()), "metadata": None})

    (tmp_path / "ours.yaml").write_text("sequence-parallel: true\ntp-overlap: on\nprecision: fp8")
    own = ["--stack", "ours.yaml"]
    assert written(*own) == written("--sequence-parallel", "--tp-overlap", "--precision", "fp8")
    assert written(*own, "--tp-overlap=off", "--precision", "bf16") == written(
        "--sequence-parallel"
    )
    assert written(*own, "--sequence-parallel=off") == written("--precision", "fp8")
    assert len({written("--stack", name) for name in ("megatron", "torchtitan")}) == 2
    (tmp_path / "ours.yaml").write_text("tp-overlpa: on")
    error = rankcast("gen", "transformer", *MODEL, *own, "-o", "s.json", status=2).stderr
    assert "ours.yaml:1" in error and "tp-overlap" in error
    (tmp_path / "ours.yaml").write_text("tp: 8")
    error = rankcast("gen", "transformer", *MODEL, *own, "-o", "s.json", status=2).stderr
    assert "a stack cannot set --tp" in error


def test_a_slow_host_leaves_the_gpu_idle(step):
    fast, slow = step(), step(launch_interval="1 ms")
    assert slow["ranks"][0]["compute_ns"] == fast["ranks"][0]["compute_ns"]
    assert slow["ranks"][0]["other_ns"] > 10 * fast["finish_ns"]
    assert step(launch_interval="1 ms", run=["--compute", "roofline"])["ranks"][0]["other_ns"] == 0


def test_collectives_slow_the_compute_that_they_overlap(rankcast, tmp_path):
    rankcast("gen", "transformer", *MODEL, "--dp", 8, "--fsdp", "--micro-batch", 8, "-o", "s.json")
    ranks = []
    for slowdown in (0, 0.5):
        (tmp_path / "c.yaml").write_text(f"base: dgx-a100\ngpu: {{overlap_slowdown: {slowdown}}}")
        ranks.append(rankcast.json("run", "s.json", "--cluster", "c.yaml")["ranks"][0])
    extra = ranks[1]["compute_ns"] - ranks[0]["compute_ns"]
    assert extra == pytest.approx(0.5 * ranks[0]["hidden_comm_ns"], rel=0.2)


def test_skewed_experts_lengthen_the_step(step):
    experts = ["--experts", 4, "--top-k", 1, "--dp", 4, "--ep", 4]
    even, skewed = step(*experts), step(*experts, "--expert-skew", 1)
    # The first expert gets 12/25 of the tokens in place of a quarter.
    mlp_seconds = LAYERS * 3 * 16 * SEQ * HIDDEN**2 / PEAK
    extra = (skewed["finish_ns"] - even["finish_ns"]) / 1e9
    assert extra == pytest.approx((48 / 25 - 1) * mlp_seconds, rel=0.01)


def test_jitter_is_seeded_and_bounded(step):
    def compute(*flags):
        return [rank["compute_ns"] for rank in step("--tp", 8, *flags)["ranks"]]

    plain, jittered = compute(), compute("--jitter", 0.03)
    assert len(set(plain)) == 1 and len(set(jittered)) == 8
    assert jittered == pytest.approx(plain, rel=0.03)
    assert jittered == compute("--jitter", 0.03) != compute("--jitter", 0.03, "--seed", 1)


def test_warns_when_the_step_does_not_fit(step):
    assert step(memory="5 GiB")["warnings"] == []
    tight = step(memory="1 GiB")
    assert "does not fit in memory" in tight["warnings"][0]
    assert tight["training"]["memory_bytes"] > tight["training"]["capacity_bytes"] == 2**30


def test_every_form_and_engine_gives_the_same_step(rankcast):
    flags = [
        *MODEL,
        "--tp",
        2,
        "--cp",
        2,
        "--pp",
        2,
        "--dp",
        2,
        "--interleave",
        2,
        "--jitter",
        0.05,
    ]
    flags += ["--experts", 4, "--ep", 2, "--expert-skew", 0.5, "--sequence-parallel", "--fsdp"]
    flags += ["--attention", "flash", "--precision", "fp4", "--memory-speed", 0.7, "--ep-overlap"]
    flags += ["--recompute", "moe", "--offload-layers", 2]
    rankcast("gen", "transformer", *flags, "-o", "step.json")
    rankcast("gen", "transformer", *flags, "-o", "ranks.et")
    fast = rankcast.json("run", "step.json")
    for other in (["ranks"], ["step.json", "--engine", "reference"]):
        result = rankcast.json("run", *other)
        assert (result["ranks"], result["training"]) == (fast["ranks"], fast["training"])


def test_the_file_does_not_grow_with_the_replicas(rankcast, tmp_path):
    sizes = []
    for replicas in (2, 2048):
        rankcast(
            "gen", "transformer", *MODEL, "--tp", 4, "--pp", 4, "--dp", replicas, "-o", "s.json"
        )
        sizes.append((tmp_path / "s.json").stat().st_size)
    assert sizes[1] < 1.1 * sizes[0]


def test_a_step_beyond_64_bits_of_flops_reads_back(rankcast):
    flags = ["--model", "llama3-405b", "--tp", 8, "--pp", 16, "--dp", 1024]
    rankcast("gen", "transformer", *flags, "-o", "s.json")
    rankcast("convert", "s.json", "copy.json")
    assert (
        json.loads((rankcast.folder / "copy.json").read_text())["training"]["model_flops"] > 2**64
    )


def test_the_summary_gives_throughput_and_memory(rankcast):
    made = rankcast(
        "gen", "transformer", "--model", "llama3-8b", "--dp", 8, "--fsdp", "-o", "s.json"
    )
    assert "8,030,261,248 parameters" in made.stdout
    text = rankcast("run", "s.json").stdout
    assert all(word in text for word in ("tokens per second", "MFU", "of 80 GiB per GPU"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--tp", 0], "--tp"),
        (["--recompute", "ful"], "full"),
        (["--jitter", 3], "--jitter"),
        (["--dp", 3, "--global-batch", 4], "not a multiple"),
        (["--seq", 2**24, "--micro-batch", 2**16], "bytes at once"),
    ],
)
def test_a_bad_flag_writes_nothing(rankcast, tmp_path, flags, message):
    done = rankcast("gen", "transformer", "--model", "gpt3-175b", *flags, "-o", "s.json", status=2)
    assert message in done.stderr
    assert not (tmp_path / "s.json").exists()


@pytest.mark.parametrize(
    ("flags", "problem"),
    [(["0"], "0 is out of range"), (["1M", "--fsdp"], "--fsdp has no buckets")],
)
def test_a_refused_bucket_size_says_why(rankcast, flags, problem):
    command = ["gen", "transformer", "--model", "llama3-8b", "-o", "w.json", "--bucket-size"]
    assert problem in rankcast(*command, *flags, status=2).stderr
