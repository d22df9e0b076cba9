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

    def forecast(*flags, run=(), **gpu):
        rankcast("gen", "transformer", *MODEL, "--vocab", 1, *flags, "-o", "step.json")
        gpu = {"peak_flops": "100 TFLOP/s", "memory_bandwidth": "1000000 TB/s"} | gpu
        cluster = {"base": "full:16,bandwidth=1000TB/s,latency=0", "gpu": gpu}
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
    assert step(memory="4 GiB")["warnings"] == []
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
