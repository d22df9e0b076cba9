"""Sweeps over a step of 5 us of compute and a ring all-reduce of 6 messages of 1,000 bytes."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest
import rankcast as rc
from support.workloads import compute, write_workload

CLUSTERS = {
    "slow": "ring:4,bandwidth=1GB/s,latency=0",
    "fast": rc.Cluster("ring:4", bandwidth="2GB/s", latency=0),
    "small": "ring:2",
}
TIMES = [11_000, 16_000, 8000, 13_000, None, None]


def make_step(compute_us=5):
    builder = rc.WorkloadBuilder(ranks=4)
    builder.collective("all_reduce", 4000, after=builder.compute(f"{compute_us}us"))
    return builder.build()


def study(**options):
    return rc.sweep(
        make_step(), cluster=CLUSTERS, compute_scale=[1, 2], algorithm="ring", **options
    )


def test_there_is_a_row_for_each_combination():
    rows = study()
    assert [row.finish_ns for row in rows] == TIMES
    assert (rows.best().cluster, rows.best().compute_scale) == ("fast", 1)
    assert "4 ranks" in rows[-1].error
    assert list(rows.to_pandas()["cluster"]) == ["slow", "slow", "fast", "fast", "small", "small"]


@pytest.mark.parametrize("kind", [ThreadPoolExecutor, ProcessPoolExecutor])
def test_any_executor_gives_the_local_results(kind):
    with kind(2) as executor:
        assert study(executor=executor) == study()


def test_a_dask_cluster_gives_the_local_results():
    from distributed import Client, LocalCluster

    local = study()
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    loopback["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **loopback) as cluster,
        Client(cluster) as client,
    ):
        assert len(set(client.run(os.getpid).values()) - {os.getpid()}) == 2
        assert study(executor=client) == local


def test_a_function_gets_the_other_options_and_a_crash_loses_one_row():
    def workload(compute_us):
        if compute_us == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return make_step(1 / compute_us)

    rows = rc.sweep(workload, compute_us=range(4), where=lambda point: point.compute_us != 3)
    assert "ZeroDivisionError" in rows[0].error
    assert rows[1].compute_ns == 1000
    assert "memory" in rows[2].error
    assert len(rows) == 3


def test_workers_are_kept_between_points_and_replaced_after_a_crash():
    def workload(point):
        if point == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        raise ValueError(os.getpid())

    errors = [row.error for row in rc.sweep(workload, point=range(7), workers=1)]
    assert len(set(errors[:3])) == len(set(errors[4:])) == 1
    assert len(set(errors)) == 3


def test_a_misspelt_option_is_refused():
    with pytest.raises(rc.UnusableInputError, match="did you mean 'cluster'"):
        rc.sweep(make_step(), clusters=["ring:4"])


class CountingExecutor(ThreadPoolExecutor):
    submitted = 0

    def submit(self, task):
        self.submitted += 1
        return super().submit(task)


def test_an_interrupted_sweep_resumes(tmp_path):
    path = tmp_path / "study.jsonl"
    whole = study(results=path, workers=1)
    header, first, second, third, *_ = path.read_text().splitlines(keepends=True)
    path.write_text(header + first + second + third[:30])
    for expected in (4, 2):  # The two points that fail are tried again.
        with CountingExecutor(1) as executor:
            assert study(results=path, executor=executor) == whole
        assert executor.submitted == expected


def test_a_changed_file_is_run_again(tmp_path):
    for ns in (10, 200):
        path = write_workload(tmp_path, 1, [compute(0, ns)])
        assert rc.sweep([path], results=tmp_path / "study.jsonl")[0].finish_ns == ns


def resumed(*workloads, **options):
    return [row.finish_ns for row in rc.sweep(list(workloads), results="study.jsonl", **options)]


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("in_tmp_path")
class TestResuming:
    def test_a_function_is_known_by_what_it_returns(self):
        setting = Path("compute_us.txt")
        for compute_us in (1, 2, 1):
            setting.write_text(str(compute_us))
            times = resumed(
                lambda: make_step(setting.read_text()),
                lambda: make_step(7),
                cluster=CLUSTERS["slow"],
                algorithm="ring",
            )
            assert times == [compute_us * 1000 + 6000, 13_000]
        assert len(Path("study.jsonl").read_text().splitlines()) == 1 + 3

    @pytest.mark.parametrize("cluster", ["top.yaml", "base.yaml:seed=1", {"base": "top.yaml"}])
    def test_an_edited_base_is_noticed(self, cluster):
        Path("top.yaml").write_text("base: base.yaml")
        for rate, expected in ((1, 11_000), (2, 8000)):
            Path("base.yaml").write_text(f"base: ring:4,bandwidth={rate}GB/s,latency=0")
            used = rc.Cluster(cluster)
            rc.run(make_step(), used)
            assert resumed(make_step(), cluster=[cluster, used], algorithm="ring") == [expected] * 2

    def test_rank_files_are_noticed_however_they_are_named(self):
        Path("et").mkdir()
        for compute_us in (1, 2, None):
            if compute_us:
                make_step(compute_us).save("et/step.et")
                expected = compute_us * 1000 + 6000
            names = ["et", "et/step", "et/step.0.et", rc.Workload("et")]
            assert resumed(*names, cluster=CLUSTERS["slow"], algorithm="ring") == [expected] * 4
        assert len(Path("study.jsonl").read_text().splitlines()) == 1 + 2 * 4

    def test_a_loaded_workload_outlives_its_file(self):
        make_step(1).save("step.json")
        old = rc.Workload("step.json")
        make_step(2).save("step.json")
        for workload, expected in ((old, 7000), (rc.Workload("step.json"), 8000), (old, 7000)):
            assert resumed(workload, cluster=CLUSTERS["slow"], algorithm="ring") == [expected]

    @pytest.mark.parametrize("options", [{"plans": "plans"}, {"system": "system.json"}])
    def test_an_edited_plan_is_noticed(self, options):
        Path("plans").mkdir()
        Path("system.json").write_text('{"all-reduce-implementation-custom": ["plans/own"]}')
        cluster, times = "full:4,bandwidth=1GB/s,latency=0", []
        for algorithm in ("ring", "direct"):
            plan = rc.Plan.builtin("all_reduce", algorithm, cluster, size=4000)
            plan.save("plans/own.et", size=4000, cluster=cluster)
            times += resumed(make_step(), cluster=cluster, **options)
            assert times[-1] == rc.run(make_step(), cluster, **options).finish_ns
        assert times[0] > times[1]

    def test_a_lost_output_is_written_again(self):
        for _ in range(2):
            resumed(make_step(), report="step.html")
            Path("step.html").unlink()

    def test_another_build_runs_again(self, monkeypatch):
        resumed(make_step())
        monkeypatch.setattr("rankcast.sweeps.build_fingerprint", lambda: "another")
        resumed(make_step())
        assert len(Path("study.jsonl").read_text().splitlines()) == 1 + 2


@pytest.mark.parametrize("content", ["a,b\n", '{"command": "sweep", "format": 2}\n'])
def test_other_files_are_left_alone(tmp_path, content):
    path = tmp_path / "study.jsonl"
    path.write_text(content)
    with pytest.raises(rc.UnusableInputError, match="study.jsonl"):
        study(results=path)
    assert path.read_text() == content


def test_the_example_finds_a_split_and_plots_it(tmp_path):
    script = Path(__file__).parents[3] / "examples/python/best_parallelism.py"
    command = [sys.executable, script, "--model=llama3-8b", "--gpus=8", "--batch=8"]
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(rc.__path__[0])}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "Best: TP" in done.stdout, done.stderr
    assert (tmp_path / "parallelism.png").read_bytes().startswith(b"\x89PNG")
