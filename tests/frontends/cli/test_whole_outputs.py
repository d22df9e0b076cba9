"""An output appears whole or not at all, however its command ends."""

import json
import os
import resource
import signal
import subprocess

import pytest


def write_ranks(path, ranks, time, last_name="c"):
    """The last rank's file is as long as `last_name` makes it."""
    node = {"ID": 0, "NodeType": "Compute", "ComputeTime": time}
    programs = [
        {"Ranks": list(range(ranks - 1)), "workload_graph": [node]},
        {"Ranks": [ranks - 1], "workload_graph": [node | {"Name": last_name}]},
    ]
    path.write_text(json.dumps({"format": 1, "ngpus": ranks, "programs": programs}))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def old_trace(rankcast, tmp_path):
    write_ranks(tmp_path / "old.json", 4, 1000)
    write_ranks(tmp_path / "new.json", 4, 2000, last_name="x" * 5000)
    rankcast("convert", "old.json", "out/w.et")
    return tmp_path / "out"


@pytest.mark.parametrize(
    ("handling", "status"), [(signal.SIG_IGN, 2), (signal.SIG_DFL, -signal.SIGXFSZ)]
)
def test_a_full_disk_leaves_the_old_trace(rankcast, tmp_path, old_trace, handling, status):
    def limit():
        signal.signal(signal.SIGXFSZ, handling)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    before = contents(old_trace)
    command = [rankcast.path, "convert", "new.json", "out/w.et"]
    done = subprocess.run(command, cwd=tmp_path, preexec_fn=limit, capture_output=True)
    assert done.returncode == status
    assert contents(old_trace) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_the_old_trace(rankcast, tmp_path, old_trace, number):
    """Rank 2's file is a pipe, which holds the writer after two ranks."""
    write_ranks(tmp_path / "new.json", 3, 2000, last_name="x" * 500_000)
    (old_trace / "w.3.et").unlink()
    (old_trace / "w.2.et").unlink()
    os.mkfifo(old_trace / "w.2.et")
    before = contents(old_trace)
    with (
        subprocess.Popen(
            [rankcast.path, "convert", "new.json", "out/w.et"],
            cwd=tmp_path,
            preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
        ) as writer,
        (old_trace / "w.2.et").open("rb") as pipe,
    ):
        pipe.read(1)
        writer.send_signal(number)
        pipe.read()
    assert writer.returncode == -number
    assert contents(old_trace) == before


def test_a_replaced_trace_leaves_nothing_else_and_keeps_permissions(rankcast, old_trace):
    (old_trace / "w.1.et").chmod(0o600)
    names = set(contents(old_trace))
    rankcast("convert", "new.json", "out/w.et")
    assert set(contents(old_trace)) == names
    assert (old_trace / "w.1.et").stat().st_mode & 0o777 == 0o600
    assert [rank["finish_ns"] for rank in rankcast.json("run", "out/w")["ranks"]] == [2000] * 4


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_part_of_a_timeline(rankcast, tmp_path, number):
    """The log goes to a pipe, which holds the run after megabytes of the timeline."""
    nodes = [
        {"ID": n, "NodeType": "Compute", "ComputeTime": 10, "Name": "x" * 200} for n in range(3000)
    ]
    (tmp_path / "w.json").write_text(json.dumps({"ngpus": 16, "workload_graph": nodes}))
    (tmp_path / "out").mkdir()
    os.mkfifo(tmp_path / "log.csv")
    command = [rankcast.path, "run", "w.json", "--timeline", "out/t.json", "--log", "log.csv"]
    with subprocess.Popen(command, cwd=tmp_path) as run, (tmp_path / "log.csv").open("rb") as pipe:
        assert len(pipe.read(4 << 20)) == 4 << 20
        run.send_signal(number)
        assert run.wait() == -number
    assert not list((tmp_path / "out").iterdir())
