"""The Python package. On RING a byte takes 1 ns on each link, after 1 us of latency."""

import inspect
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import rankcast as rc
from support.profiles import Profile

RING = "ring:4,bandwidth=1GB/s,latency=1us"


@pytest.fixture
def step():
    """5 us of compute, then 6 ring steps of 2 us each."""
    builder = rc.WorkloadBuilder(ranks=4, name="<b>step</b>")
    builder.collective("all_reduce", 4000, after=builder.compute("5us"))
    return builder.build()


def test_a_result_has_the_keys_of_the_programs_json(step, rankcast, tmp_path):
    result = rc.run(step, RING, algorithm="ring")
    assert result.finish_ns == 17_000
    assert result.ranks[3].exposed_comm_ns == 12_000
    assert list(result.to_pandas()["compute_ns"]) == [5000] * 4
    step.save(tmp_path / "step.json")
    words = ("run", "step.json", "--cluster", RING, "--algorithm", "ring")
    assert result.to_dict() == rankcast.json(*words)
    assert str(result) == rankcast(*words).stdout.rstrip()
    assert pickle.loads(pickle.dumps(result)).ranks == result.ranks


def test_notebooks_get_the_report_in_a_frame(step):
    for shown in (rc.run(step), rc.bench("reduce"), rc.Plan.builtin("all_gather", "ring", RING)):
        page = shown._repr_html_()
        assert page.startswith("<iframe") and "&lt;script" in page
        assert page.count("<") == 2


def test_errors_carry_the_programs_message(rankcast, tmp_path):
    with pytest.raises(rc.UnusableInputError) as caught:
        rc.run(tmp_path / "absent")
    assert f"error: {caught.value}\n" == rankcast("run", tmp_path / "absent", status=2).stderr
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    with pytest.raises(rc.UnusableInputError, match="ranks: '-1' is out of range"):
        rc.bench("all_reduce", ranks=-1)


def test_a_deadlock_is_wrong_input():
    builder = rc.WorkloadBuilder(ranks=2)
    for rank in (0, 1):
        builder.send(rank, 1 - rank, 8, after=builder.receive(rank, 1 - rank, 8))
    with pytest.raises(rc.WrongInputError, match="deadlock"):
        rc.run(builder.build())


def test_warnings_are_raised_and_kept(step):
    with pytest.warns(rc.RankcastWarning, match="no effect") as caught:
        result = rc.run(step, comm_scale=2)
    assert [str(warning.message) for warning in caught] == result.warnings
    assert caught[0].filename == __file__


def test_builders_make_groups_messages_and_graphs():
    machine = rc.ClusterBuilder()
    machine.link(machine.gpus(4), machine.switch("hub"), "1GB/s")
    machine.scale_links("gpu3", 0.5)
    machine.set_speed(0, 0.5)
    work = rc.WorkloadBuilder(ranks=4)
    pairs = [work.group([0, 1]), work.group([2, 3])]
    gathered = work.collective("all_gather", 1000, groups=pairs, after=work.compute("1us"))
    work.send(0, 2, 500, after=gathered)
    work.receive(2, 0, 500, after=gathered)
    result = rc.run(work.build(), machine.build(), algorithm="ring")
    # Ranks 0 and 1 start at 2 us and exchange for 1 us; 2 and 3 start at 1 us and need 2 us.
    assert [rank.finish_ns for rank in result.ranks] == [3500, 3000, 3500, 3000]


def test_cluster_options_are_keywords():
    assert rc.Cluster("dgx-a100", nodes=2, nics=4).describe().nics == 8
    assert rc.Cluster("torus:2x3", bandwidth="1GB/s").describe().gpus == 6


def test_a_plan_is_saved_loaded_and_timed(tmp_path):
    rc.Plan.builtin("all_gather", "ring", RING).save(tmp_path / "ring.xml")
    plan = pickle.loads(pickle.dumps(rc.Plan(tmp_path / "ring.xml")))
    assert (plan.collective, plan.ranks, plan.check().correct) == ("all_gather", 4, True)
    assert not rc.check_plan(tmp_path / "ring.xml", collective="alltoall").correct
    result = rc.bench("all_gather", RING, plans=plan, min_bytes=4000, max_bytes="8K")
    assert list(result.to_pandas()["time_us"]) == [3 * 2, 3 * 3]


def test_a_synthesized_plan_runs_as_promised():
    made = rc.synthesize("all_gather", "mesh:2x3", method="greedy", size="6M")
    assert made.lower_bound_us <= made.time_us
    for plan in (made.plan, pickle.loads(pickle.dumps(made)).plan):
        timed = rc.bench("all_gather", "mesh:2x3", plans=[plan], min_bytes="6M")
        assert timed.rows[0].time_us == made.time_us


def test_transformer_matches_the_command(rankcast):
    shape = dict(layers=4, hidden=512, heads=8, vocab=1024, seq=256, tp=2, pp=2, global_batch=4)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in shape.items()]
    rankcast("gen", "transformer", *flags, "-o", "step.json")
    result = rc.run(rc.transformer(**shape))
    assert result.finish_ns == rankcast.json("run", "step.json")["finish_ns"]
    assert result.training.tokens == 4 * 256


def test_diff_finds_the_change(step):
    before, after = (rc.run(step, RING, compute_scale=scale) for scale in (1, 2))
    change = rc.diff(before, after).finish_ns
    assert change.after - change.before == 5000


def test_other_threads_run_and_ctrl_c_interrupts():
    """The timer's thread needs the GIL. Left alone, these sizes would take many minutes."""
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    sizes = {"min_bytes": "1M", "max_bytes": "1G", "step_factor": 1.001}
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            rc.bench("all_reduce", "ring:64", algorithms="ring", engine="reference", **sizes)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)


def test_the_package_runs_the_program():
    command = [sys.executable, "-m", "rankcast", "bench", "reduce", "--json", "-"]
    folder = os.path.dirname(rc.__path__[0])
    done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
    assert json.loads(done.stdout)["version"] == rc.__version__


def test_builders_take_iterables_numpy_values_and_paths(tmp_path):
    import numpy as np

    work = rc.WorkloadBuilder(ranks=np.int64(4))
    first = work.compute("1us", ranks=range(2), Stream=np.int32(1))
    second = work.compute("2us", after=np.array([first]), Ranks=(rank for rank in (0, 1)))
    work.send(np.int64(0), np.int64(1), np.int64(1000), after=iter([second]))
    work.receive(np.int64(1), np.int64(0), 1000)
    (tmp_path / "base.yaml").write_text(f"base: {RING}")
    machine = rc.ClusterBuilder(base=tmp_path / "base.yaml")
    machine.scale_links((f"gpu{index}" for index in [0]), np.float32(0.5))
    for _ in range(2):  # 3 us of compute, 1 us of latency, and 1,000 bytes at half a byte a ns.
        assert rc.run(work.build(), machine.build()).finish_ns == 6000
    with pytest.raises(rc.UnusableInputError, match="1.5 is not a whole number"):
        work.compute("1us", ranks=[1.5])


def test_the_keywords_types_follow_the_option_tables():
    tool = Path(__file__).parents[3] / "tools/write_keywords"
    done = subprocess.run([sys.executable, tool, "--check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_keywords_appear_in_the_signature_and_the_help():
    assert "network_model" in inspect.signature(rc.run).parameters
    assert "bucket_bytes: Of a gradient bucket" in rc.transformer.__doc__
    with pytest.raises(TypeError, match="did you mean 'micro_batch'"):
        rc.transformer("llama3-8b", microbatch=2)


def test_a_profile_runs_on_its_own_gpu_by_default(tmp_path):
    profile = Profile(0, world=1)
    profile.head["deviceProperties"] = [{"name": "NVIDIA A100-SXM4-80GB"}]
    profile.kernel(0, 0, 100)
    (tmp_path / "p.json").write_text(profile.text())
    assert rc.run(tmp_path / "p.json").cluster == "dgx-a100"
    assert rc.run(tmp_path / "p.json", "dgx-h100").kernel_scales["product"] < 1
