"""Several jobs on one cluster, with times derived by hand. A byte takes 1 ns on each link."""

import json
import random
import re
from pathlib import Path

import jsonschema
import pytest
import yaml
from support.forecasts import BYTE_PER_NS, assert_refused

ROOT = Path(__file__).resolve().parents[2]
# GPUs 0 and 1 are on one leaf, 2 and 3 on the other, and one cable leads up from each.
TWO_LEAVES = f"fat-tree:2x2,oversubscription=2,{BYTE_PER_NS}"
ENGINES = ["", "--engine reference", "--disable-fast-paths all"]
SMALL_MODEL = "--layers 4 --hidden 1024 --heads 8 --seq 512 --vocab 8192"


@pytest.fixture
def save(tmp_path):
    def write(name, **document):
        (tmp_path / name).write_text(json.dumps({"format": 1, **document}))
        return name

    return write


@pytest.fixture
def sender(save):
    """A workload in which rank 0 computes, and then sends to rank 1."""

    def write(size, compute_ns=0):
        nodes = [
            {"ID": 0, "NodeType": "Compute", "ComputeTime": compute_ns},
            {
                "ID": 1,
                "NodeType": "Send",
                "Ranks": 0,
                "Peer": 1,
                "CommSize": size,
                "data_deps": [0],
            },
            {"ID": 2, "NodeType": "Receive", "Ranks": 1, "Peer": 0, "CommSize": size},
        ]
        return save(f"send{size}.json", ngpus=2, workload_graph=nodes)

    return write


@pytest.fixture
def run_jobs(rankcast, save):
    def run(jobs, cluster, flags="", **keys):
        name = save("jobs.yaml", jobs=jobs, **keys)
        return rankcast.json("run", name, "--cluster", cluster, *flags.split())

    return run


@pytest.fixture
def step(rankcast):
    def generate(name, flags):
        rankcast("gen", "transformer", *SMALL_MODEL.split(), *flags.split(), "-o", name)
        return name

    return generate


def times(result):
    return [(job["finish_ns"], job["alone_ns"]) for job in result["jobs"]]


@pytest.mark.parametrize("how", ENGINES)
def test_two_jobs_share_an_uplink(run_jobs, sender, how):
    jobs = [
        {"workload": sender(1000), "gpus": [0, 2]},
        {"workload": sender(3000), "gpus": "1,3", "start": "500 ns", "name": "late"},
    ]
    result = run_jobs(jobs, TWO_LEAVES, how)
    # The first has 500 bytes left when the second comes, and they go at half the rate.
    assert times(result) == [(1500, 1000), (4000, 3000)]
    assert [rank["finish_ns"] for rank in result["ranks"]] == [1500, 1500, 4000, 4000]
    first, late = result["jobs"]
    assert (first["name"], first["slowdown"], late["first_rank"]) == ("send1000", 1.5, 2)
    assert first["slowed_by"] == [{"job": "late", "delay_ns": 500}]
    assert late["slowed_by"] == [{"job": "send1000", "delay_ns": 500}]
    assert first["slowed_at"][0]["link"] == "leaf0 -> spine0"
    assert first["slowed_at"][0]["jobs"] == ["late"]
    assert sum(part["ns"] for part in late["breakdown"]) == 3500


@pytest.mark.parametrize(
    ("model", "expected"),
    [("flow", [2000, 2000]), ("ideal", [1000, 1000]), ("store-forward", [4000, 5000])],
)
def test_each_network_model_shares_in_its_own_way(run_jobs, sender, model, expected):
    jobs = [{"workload": sender(1000), "gpus": gpus} for gpus in ([0, 2], [1, 3])]
    result = run_jobs(jobs, TWO_LEAVES, f"--network-model {model}")
    assert [job["finish_ns"] for job in result["jobs"]] == expected
    assert [job["name"] for job in result["jobs"]] == ["send1000-1", "send1000-2"]


def test_packets_of_two_jobs_share_an_uplink(run_jobs, sender):
    jobs = [{"workload": sender(4_000_000), "gpus": gpus} for gpus in ([0, 2], [1, 3])]
    cluster = "{base: 'fat-tree:2x2,oversubscription=2', transport: {congestion_control: none}}"
    for job in run_jobs(jobs, cluster, "--network-model packet")["jobs"]:
        assert job["slowdown"] == pytest.approx(2, rel=0.05)
        assert len(job["slowed_by"]) == 1


def test_a_job_that_shares_a_link_at_another_time_is_not_blamed(run_jobs, sender):
    jobs = [
        {"workload": sender(1000), "gpus": [0, 3]},
        {"workload": sender(2000), "gpus": [1, 4]},
        {"workload": sender(500, compute_ns=9000), "gpus": [2, 5]},
    ]
    result = run_jobs(jobs, f"fat-tree:3x2,oversubscription=3,{BYTE_PER_NS}")
    assert times(result) == [(2000, 1000), (3000, 2000), (9500, 9500)]
    blamed = [[cause["job"] for cause in job["slowed_by"]] for job in result["jobs"]]
    assert blamed == [["send2000"], ["send1000"], []]


def test_only_jobs_that_meet_are_simulated_together(run_jobs, sender):
    def joint_runs(first, second, start="0"):
        jobs = [{"workload": sender(1000), "gpus": gpus} for gpus in (first, second)]
        jobs[1]["start"] = start
        return run_jobs(jobs, TWO_LEAVES)["counters"].get("joint_runs", 0)

    assert joint_runs([0, 1], [2, 3]) == 0
    assert joint_runs([0, 2], [3, 1]) == 0
    assert joint_runs([0, 2], [1, 3], start="1 us") == 0
    assert joint_runs([0, 2], [1, 3], start="999 ns") == 1


def test_jobs_whose_routes_cannot_fill_a_shared_link_stay_apart(run_jobs, sender):
    """Two cables lead up from each leaf of four GPUs."""

    def run(count, how=""):
        jobs = [{"workload": sender(1200), "gpus": [gpu, gpu + 4]} for gpu in range(count)]
        return run_jobs(jobs, f"fat-tree:4x2,oversubscription=2,{BYTE_PER_NS}", how)

    two, three = run(2), run(3)
    assert (two["counters"]["slack_links"], "joint_runs" in two["counters"]) == (1, False)
    assert times(two) == times(run(2, "--log log.csv")) == [(1200, 1200)] * 2
    assert three["counters"]["slack_links"] == 0
    assert three["finish_ns"] == pytest.approx(1800, abs=0.01)


def test_a_delay_can_carry_a_job_into_one_that_starts_later(run_jobs, sender):
    jobs = [{"workload": sender(1000), "gpus": [gpu, gpu + 3]} for gpu in range(3)]
    jobs[2]["start"] = "1400 ns"
    # The first two have 300 bytes left each at 1,400 ns, and then a third of the link.
    result = run_jobs(jobs, f"fat-tree:3x2,oversubscription=3,{BYTE_PER_NS}")
    assert [job["finish_ns"] for job in result["jobs"]] == pytest.approx(
        [2300, 2300, 3000], abs=0.01
    )


@pytest.mark.parametrize("how", ENGINES)
def test_repeats_follow_each_other_and_feel_a_timed_change(run_jobs, sender, how):
    jobs = [{"workload": sender(1000, compute_ns=200), "gpus": [0, 2], "repeats": 3}]
    assert times(run_jobs(jobs, TWO_LEAVES, how)) == [(3600, 3600)]
    slowed = "{between: [leaf0, spine0], scale: 0.25, time: 2 us}"
    # The second send has 400 bytes left at 2 us, and the third goes wholly at a quarter.
    result = run_jobs(jobs, f"{{base: '{TWO_LEAVES}', overrides: [{slowed}]}}", how)
    assert result["finish_ns"] == 2000 + 1600 + 200 + 4000


def test_a_cut_names_the_job_and_the_link(rankcast, save, sender):
    name = save("jobs.yaml", jobs=[{"workload": sender(1000), "gpus": [0, 2], "name": "far"}])
    cluster = f"{{base: '{TWO_LEAVES}', overrides: [{{at: spine0, down: true, time: 300 ns}}]}}"
    phrases = ["job 'far'", "from 300 ns on, leaf0 -> spine0 is down", "GPUs 0-1 off from GPUs 2-3"]
    assert_refused(rankcast, ["run", name, "--cluster", cluster], *phrases, status=1)


@pytest.mark.parametrize("cluster", ["dgx-h100", "gb200-nvl72", "dgx-a100:sites=2"])
def test_a_lone_job_takes_what_run_gives_it(rankcast, run_jobs, step, cluster):
    workload = step("step.json", "--tp 2 --pp 2 --dp 32 --global-batch 128 --jitter 0.05")
    alone = rankcast.json("run", workload, "--cluster", cluster)
    for job in ({}, {"gpus": "0-127"}):
        result = run_jobs([{"workload": workload, **job}], cluster)
        assert result["ranks"] == alone["ranks"]
        assert times(result) == [(alone["finish_ns"], alone["finish_ns"])]
        assert result["jobs"][0]["breakdown"] == alone["breakdown"]
        assert result["jobs"][0]["training"] == alone["training"]


def test_drawing_all_jobs_together_changes_no_time(run_jobs, step, sender, tmp_path):
    """Each keeps its own jitter, algorithm and rule of overlap."""
    noisy = step("noisy.json", "--dp 16 --fsdp --jitter 0.1")
    jobs = [
        {"workload": sender(10**6, compute_ns=5000), "name": "<b>pair"},
        {"workload": noisy, "start": "1 ms"},
        {"workload": noisy, "algorithm": "ring"},
    ]
    apart = run_jobs(jobs, "dgx-h100:nodes=5")
    together = run_jobs(jobs, "dgx-h100:nodes=5", "--report r.html --timeline t.json")
    assert "joint_runs" not in apart["counters"]
    assert (together["jobs"], together["ranks"]) == (apart["jobs"], apart["ranks"])
    assert apart["jobs"][1]["alone_ns"] != apart["jobs"][2]["alone_ns"]
    timeline = (tmp_path / "t.json").read_text()
    assert "Job noisy-1" in timeline
    assert "Rank 18: noisy-2 0" in timeline
    assert "<b>pair" not in (tmp_path / "r.html").read_text()


def test_placements_take_whole_nodes(run_jobs, step):
    workload = step("step.json", "--dp 16")

    def gpus(*rules, **keys):
        jobs = [{"workload": workload, "gpus": rule} for rule in rules]
        return [job["gpus"] for job in run_jobs(jobs, "dgx-h100:nodes=6", **keys)["jobs"]]

    assert gpus("packed", "4-19", "packed") == ["24-39", "4-19", "0-3, 20-23, 40-47"]
    assert gpus(*["spread"] * 3) == ["0-7, 24-31", "8-15, 32-39", "16-23, 40-47"]
    drawn = {tuple(gpus("random", "random", seed=seed)) for seed in range(4)}
    assert len(drawn) > 1
    ends = [int(end) for pair in drawn for end in re.findall(r"-(\d+)", " ".join(pair))]
    assert all(end % 8 == 7 for end in ends)


def test_a_text_workload_takes_its_ranks_from_its_gpus(rankcast, run_jobs, tmp_path):
    (tmp_path / "net.txt").write_text("DATA\n1\nlayer -1 10 NONE 0 10 NONE 0 10 ALLREDUCE 4000 0\n")
    cluster = f"switch:8,{BYTE_PER_NS}"
    alone = rankcast.json("run", "net.txt", "--ranks", 4, "--cluster", cluster)["finish_ns"]
    jobs = [{"workload": "net.txt", "gpus": "4-7"}, {"workload": "net.txt", "ranks": 4}]
    assert times(run_jobs(jobs, cluster)) == [(alone, alone)] * 2


@pytest.mark.parametrize("seed", range(9))
def test_the_engines_agree_on_random_jobs_with_timed_changes(run_jobs, step, seed):
    dice = random.Random(seed)
    layouts = ["--dp 8 --fsdp", "--tp 2 --dp 4", "--pp 2 --dp 4 --global-batch 8 --jitter 0.1"]
    workloads = [step(f"w{index}.json", flags) for index, flags in enumerate(layouts)]
    jobs = [
        {
            "workload": dice.choice(workloads),
            "gpus": dice.choice(["packed", "spread", "random"]),
            "start": f"{dice.choice([0, 0, 300, 2000])} us",
            "repeats": dice.randint(1, 2),
        }
        for _ in range(3)
    ]
    link, time = [f"leaf{dice.randrange(4)}", "spine1"], dice.randrange(100, 4000)
    cluster = {
        "base": "fat-tree:6x4,gpus-per-node=2,oversubscription=3,bandwidth=10GB/s",
        "gpu": {"peak_flops": "100 TFLOP/s", "memory_bandwidth": "1 TB/s", "overlap_slowdown": 0.2},
        "routing": dice.choice(["spray", "ecmp"]),
        "reroute_delay": f"{dice.choice([0, 200])} us",
        "overrides": [
            {
                "between": link,
                "time": f"{time} us",
                **dice.choice([{"down": True}, {"scale": 0.3}]),
            },
            {"between": link, "time": f"{time + 9000} us", "down": False, "scale": 1},
            {"ranks": dice.randrange(24), "speed": 0.5, "time": f"{dice.randrange(3000)} us"},
        ],
    }
    model = f"--network-model {['flow', 'flow', 'ideal', 'store-forward'][seed % 4]}"
    fast, plain, drawn = (
        run_jobs(jobs, json.dumps(cluster), f"{model} {how}", seed=seed)
        for how in ("", "--engine reference", "--log log.csv")
    )
    assert fast["ranks"] == plain["ranks"] == drawn["ranks"]
    assert times(fast) == times(plain) == times(drawn)
    for job, other in zip(fast["jobs"], plain["jobs"], strict=True):
        blame = {cause["job"]: cause["delay_ns"] for cause in other["slowed_by"]}
        assert {c["job"]: c["delay_ns"] for c in job["slowed_by"]} == pytest.approx(blame, rel=1e-4)


def test_folded_jobs_blame_the_same_links(run_jobs, step):
    workload = step("step.json", "--tp 8 --pp 2 --dp 4 --global-batch 16 --distributed-optimizer")
    jobs = [{"workload": workload, "gpus": "spread"}] * 2
    cluster = "dgx-h100:leaf=4,oversubscription=4"
    folded, plain = (run_jobs(jobs, cluster, how) for how in ("", "--disable-fast-paths all"))
    assert folded["counters"]["folded_ranks"] > 128
    assert folded["ranks"] == plain["ranks"]
    for job, other in zip(folded["jobs"], plain["jobs"], strict=True):
        assert job["slowing_links"] == other["slowing_links"] > 0
        delays = [[link["delay_ns"] for link in one["slowed_at"]] for one in (job, other)]
        assert delays[0] == pytest.approx(delays[1], rel=1e-4)


@pytest.mark.parametrize(
    ("jobs", "phrase"),
    [
        ([], "there is no job"),
        ([{"gpus": "0-2"}], "has 2 ranks, and lists 3 GPUs"),
        ([{"gpus": [1, 1]}], "lists GPU 1 twice"),
        ([{"gpus": "0-1"}, {"gpus": "1-2"}], "both have GPU 1"),
        ([{"gpus": "3-4"}], "lists GPU 4, but the cluster has 4 GPUs"),
        ([{}, {}, {}], "the cluster has 4 GPUs"),
        ([{"gpus": "pakced"}], "packed"),
        ([{"gpus": "3-0"}], "is not a range"),
        ([{"start": "40"}], "unit"),
        ([{"repeat": 2}], "repeats"),
        ([{"repeats": 0}], "repeats"),
        ([{"algorithm": "rign"}], "ring"),
        ([{"name": "a"}, {"name": "a"}], "two jobs have the name 'a'"),
        ([{"workload": "jobs.yaml"}], "is a jobs file"),
    ],
)
def test_mistakes_are_named(rankcast, save, sender, jobs, phrase):
    name = save("jobs.yaml", jobs=[{"workload": sender(1), **job} for job in jobs])
    assert_refused(rankcast, ["run", name, "--cluster", TWO_LEAVES], phrase, status=2)


def test_the_summary_gives_each_jobs_days(rankcast, save):
    rankcast("gen", "transformer", *SMALL_MODEL.split(), "-o", "step.json")
    name = save("jobs.yaml", jobs=[{"workload": "step.json"}])
    alone = rankcast("run", "step.json", "--tokens", "1T").stdout
    assert re.search(r"Training .*\n", alone)[0] in rankcast("run", name, "--tokens", "1T").stdout


def test_no_output_replaces_a_jobs_workload(rankcast, save, sender):
    name = save("jobs.yaml", jobs=[{"workload": sender(1)}])
    assert_refused(rankcast, ["run", name, "--timeline", "send1.json"], "send1.json")


def test_the_manuals_jobs_files_fit_the_schema():
    schema = json.loads((ROOT / "schemas/jobs.schema.json").read_text())
    pages = [ROOT / "docs/jobs.md", ROOT / "docs/guides/share-a-cluster.md"]
    blocks = re.findall(r"```yaml[^\n]*\n(.*?)```", "".join(p.read_text() for p in pages), re.S)
    files = [document for document in map(yaml.safe_load, blocks) if "jobs" in document]
    assert len(files) >= 3
    for document in files:
        jsonschema.validate(document, schema)
