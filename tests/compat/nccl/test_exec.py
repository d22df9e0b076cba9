"""NCCL programs, built with `rankcast config` and run by `rankcast exec`."""

import functools
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT, Program

PROGRAMS = Path(__file__).parent / "programs"


def shell(*words):
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nccl")

    @functools.cache
    def compile_once(name, *version):
        flags = Program(folder)("config", "--cflags", "--libs", *version).stdout.split()
        program = folder / (Path(name).stem + "".join(version))
        shell("cc", "-Wall", "-pthread", PROGRAMS / name, "-o", program, *flags, "-lm")
        return program

    return compile_once


@pytest.fixture
def run(rankcast, build):
    """Returns the finished process, with the forecast as `result`."""

    def execute(name, *words, flags=(), status=0, version=()):
        command = ["--json", "-", *flags, "--", build(name, *version), *words]
        done = rankcast("exec", *command, status=status)
        done.result = json.loads(done.stdout) if status == 0 else None
        assert status == 0 or done.stdout == ""
        return done

    return execute


def write_plan(rankcast, collective, ranks=4):
    flags = ["--collective", collective, "--cluster", f"switch:{ranks}"]
    rankcast("plan", "convert", "ring", "plan.xml", *flags)


def test_every_collective_type_and_operator(run):
    done = run("values.c", 4, 37)
    assert f"{12 * (3 * 5 * 2 + 4 * 2 + 1)} cases are right" in done.stderr
    assert done.result["warnings"] == []


def test_nccl_1_needs_no_groups(run):
    done = run("values.c", 4, 37, version=["--nccl1"])
    assert f"{7 * (3 * 4 * 2 + 2 * 2)} cases are right" in done.stderr
    assert done.result["warnings"] == []


@pytest.mark.parametrize(
    ("ranks", "flags"), [(1, []), (16, ["--ranks", 16]), (6, ["--cluster", "torus:2x3"])]
)
def test_values_on_other_clusters(run, ranks, flags):
    assert "cases are right" in run("values.c", ranks, 5, flags=flags).stderr


@pytest.mark.parametrize("version", [[], ["--nccl1"]])
def test_the_example_in_both_versions(run, version):
    assert "sum 10" in run(str(ROOT / "examples/nccl/all_gather.c"), version=version).stderr


@pytest.mark.parametrize("script", ["codes", "non-blocking", "rounding", "shrink"])
def test_scripts_that_check_themselves(run, script):
    warnings = run("one_thread.c", script).result["warnings"]
    expected = {
        "codes": ["17 calls failed", "the forecast al", "no work reached"],
        "shrink": ["no work reached"],
    }
    assert [text[:15] for text in warnings] == expected.get(script, [])


def test_calls_that_fail_are_counted(run, rankcast, build):
    result = run("one_thread.c", "careless").result
    assert [used["calls"] for used in result["plans"]] == [1]
    assert result["warnings"] == [
        "3 calls failed and are left out of the forecast: 1 of cudaSetDevice (there is no device "
        "99 among 8; --ranks or --cluster sets their number), 2 of ncclBroadcast (first: there is "
        "no rank 7 among 2)",
        "the forecast also lacks 1 call that returned success in a group that failed",
    ]
    summary = rankcast("exec", "--", build("one_thread.c"), "careless")
    assert "3 calls failed" in summary.stdout + summary.stderr


def test_nccl_1_has_its_own_error_codes(run):
    done = run("old_codes.c", version=["--nccl1"])
    assert "on another device" in done.stderr
    assert "device 1 is; call cudaSetDevice(0) first" in done.stderr
    assert done.result["warnings"][0].startswith("10 calls failed")


def test_estimate_events_and_forecast_match_bench(run, rankcast):
    bench = rankcast.json("bench", "all_reduce", "--ranks", 2, "-b", "1M", "-e", "1M")
    done = run("one_thread.c", "timed")
    times = [*map(float, done.stderr.split()), done.result["finish_ns"] / 1000]
    assert times == pytest.approx([bench["rows"][0]["time_us"]] * 3, rel=1e-4)


@pytest.mark.parametrize("trace", ["t.json", "t.et"])
def test_order_between_gpus_survives_in_the_trace(run, rankcast, trace):
    result = run("one_thread.c", "ordered", flags=["--trace", trace]).result
    assert [rank["finish_ns"] for rank in result["ranks"]] == [23000, 12000]
    assert (
        rankcast.json("run", trace.removesuffix(".et"), "--cluster", "ring:2")["finish_ns"] == 23000
    )


def test_a_count_above_two_to_the_31(run):
    count = 2**31 + 5
    timed = run("one_thread.c", "huge", count, flags=["--no-data"])
    assert timed.result["plans"][0]["most_bytes"] == count
    # With data it takes 4 GiB, so by default the count only spans a few windows.
    count = count if os.environ.get("RANKCAST_LARGE_TESTS") else 20_000_003
    assert run("one_thread.c", "huge", count).stderr == "0 41 21\n"


def test_times_do_not_depend_on_the_host(run, rankcast):
    # No two transfers share a link, so the times that the program reads are exact as well.
    flags = ["--cluster", "ring:4", "--virtual-clock", "--trace", "t.et", "--report", "r.html"]
    cases = [("threads", -1), ("threads", 3), ("fork", 0)]
    runs = [run("ranks.c", how, "train", slow, flags=flags) for how, slow in cases]
    ranks = runs[0].result["ranks"]
    assert [rank["compute_ns"] for rank in ranks] == [200e3, 220e3, 240e3, 260e3]
    assert all(done.result["ranks"] == ranks for done in runs)
    lines = [line.split() for done in runs for line in done.stderr.splitlines()]
    assert len(lines) == 4 * len(cases)
    for rank, seen, clock in lines:
        assert [float(seen), int(clock)] == pytest.approx(
            [ranks[int(rank)]["finish_ns"]] * 2, abs=1
        )
    assert rankcast.json("run", "t", "--cluster", "ring:4")["ranks"] == ranks


@pytest.mark.parametrize(
    ("how", "mistake", "message"),
    [
        ("threads", "call", "rank 2 calls ncclBroadcast(count 8"),
        ("threads", "count", "rank 2 calls ncclReduce(count 9"),
        ("fork", "type", "rank 2 calls ncclReduce(count 8, ncclFloat32"),
        ("threads", "root", "ncclSum, root 1)"),
        ("threads", "overlap", "use separate buffers, or sendbuff == recvbuff"),
        ("threads", "skip", "rank 2 never called it"),
        ("threads", "open-group", "root 2) on GPU 2 is in a group that was never closed"),
        ("fork", "absent", "rank 2 never called it with that id"),
        ("fork", "die", "rank 2 exited or died"),
        ("threads", "send-first", "queued it behind another call"),
    ],
)
def test_mistakes_are_diagnosed(run, how, mistake, message):
    assert message in run("ranks.c", how, mistake, flags=["--timeout", 1], status=1).stderr


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("kernel", "no kernel can run"),
        ("unmatched", "needs an ncclRecv"),
        ("open-group", "(count 8, ncclInt8, ncclSum) on GPU 0 is in a group that was never closed"),
    ],
)
def test_a_program_that_ends_well_can_still_be_wrong(run, script, message):
    assert message in run("one_thread.c", script, status=1).stderr


@pytest.mark.parametrize(
    ("offset", "role", "shared"), [(0, "receive", 16), (15, "receive", 1), (52, "send", 4)]
)
def test_ranks_may_not_share_a_receive_buffer(run, offset, role, shared):
    message = run("one_thread.c", "share", offset, status=1).stderr
    assert re.search(f"overlaps the {role} buffer of ncclAllReduce on GPU . by {shared} b", message)


def test_buffers_that_only_touch_are_apart(run):
    assert "overlaps" not in run("one_thread.c", "share", 16).stderr


def test_messages_that_share_a_buffer(run):
    message = run("sends.c", "shared", status=1).stderr
    assert "GPU 1 overlaps the receive buffer of ncclRecv on GPU 3 by 1,048,568 bytes" in message
    for script, other in [("in-place", "send"), ("one-inbox", "receive")]:
        assert f"overlaps the {other} buffer" in run("sends.c", script).result["warnings"][0]


@pytest.fixture
def plain(tmp_path):
    """The flags for a node whose thread blocks cost nothing."""
    link = {"between": ["gpu*", "hub"], "bandwidth": "400GB/s", "latency": "250ns"}
    cluster = {
        "costs": {"launch": "5us"},
        "nodes": {"gpus": 8, "switches": ["hub"], "links": [link]},
        "library": {"tuning": "hopper", "p2p": {"startup": "2us"}},
    }
    (tmp_path / "plain.yaml").write_text(json.dumps(cluster))
    return ["--cluster", "plain.yaml"]


def as_nccl(mebibytes):
    """Microseconds for the launch, the startup of sends, two latencies and the bytes."""
    return 5 + 2 + 0.5 + mebibytes * 2**20 / 400e3


ALL_TO_ALL = as_nccl(0.75)


@pytest.mark.parametrize(
    ("script", "trace", "collective", "microseconds", "byte"),
    [
        ("ring", "t.et", "sendrecv", as_nccl(1), 11),
        ("backwards", "t.json", "sendrecv", as_nccl(1), 13),
        ("zigzag", "t.json", "sendrecv", as_nccl(1), 13),
        ("gather-in-place", "t.json", "all_to_all", ALL_TO_ALL, 11),
        ("swaps", "t.et", "sendrecv", as_nccl(1), 10),
        ("all-pairs", "t.json", "all_to_all", ALL_TO_ALL, 11),
        # Rank 1 is as busy as in the even exchange.
        ("uneven", "t.json", None, ALL_TO_ALL, 11),
        ("uneven", "t.et", None, ALL_TO_ALL, 11),
    ],
)
def test_grouped_sends_pay_what_bench_does(
    run, rankcast, plain, script, trace, collective, microseconds, byte
):
    done = run("sends.c", script, flags=[*plain, "--trace", trace])
    estimate, whole_estimate, seen, received = map(float, done.stderr.split())
    times = [whole_estimate, seen, done.result["finish_ns"] / 1000]
    if collective:
        bench = rankcast.json("bench", collective, *plain, "--ranks", 4, "-b", "1M")
        times += [estimate, bench["rows"][0]["time_us"]]
    assert times == pytest.approx([microseconds] * len(times), rel=1e-4)
    assert (received, done.result["warnings"]) == (byte, [])
    replayed = rankcast.json("run", trace.removesuffix(".et"), *plain)
    assert (replayed["ranks"], replayed["warnings"]) == (done.result["ranks"], [])


@pytest.mark.parametrize(
    ("script", "microseconds"),
    [
        ("chain", as_nccl(1)),
        ("late", 2 * as_nccl(1)),
        # Two messages share the link into rank 0, and then it sends another.
        ("eight", as_nccl(2) + as_nccl(1)),
    ],
)
def test_other_sends_pay_the_same(run, plain, script, microseconds):
    done = run("sends.c", script, flags=[*plain, "--timeout", 1])
    assert done.result["finish_ns"] / 1000 == pytest.approx(microseconds, rel=1e-4)
    assert ("waited in vain" in str(done.result["warnings"])) == (script == "late")


def test_the_estimate_of_a_chain_is_not_that_of_a_ring(run, plain):
    estimates = map(float, run("sends.c", "chain", flags=plain).stderr.split()[:2])
    assert list(estimates) == pytest.approx([as_nccl(1)] * 2, rel=1e-4)


@pytest.mark.parametrize("flag", ["--plan", "--algorithm"])
def test_grouped_sends_follow_no_plan(run, rankcast, plain, flag):
    if flag == "--plan":
        write_plan(rankcast, "all_to_all")
    choice = "plan.xml" if flag == "--plan" else "bruck"
    done = run("sends.c", "all-pairs", flags=[*plain, flag, choice, "--trace", "t.json"])
    times = [*map(float, done.stderr.split()[:3]), done.result["finish_ns"] / 1000]
    assert times == pytest.approx([ALL_TO_ALL] * 4, rel=1e-4)
    assert "`rankcast run` may choose a plan" in done.result["warnings"][0]
    assert ("no plan applies" in str(done.result["unused_plans"])) == (flag == "--plan")


@pytest.mark.parametrize("calls", [1, 100])
def test_a_groups_collectives_share_one_launch(run, rankcast, plain, calls):
    done = run("grouped.c", calls, flags=[*plain, "--algorithm", "ring", "--trace", "t.json"])
    flags = [*plain, "--algorithm", "ring"]
    [row] = rankcast.json("bench", "all_reduce", *flags, "--ranks", 4, "-b", 4000 * calls)["rows"]
    # The launch, and six steps with a quarter of all the calls' bytes.
    assert row["time_us"] == pytest.approx(5 + 6 * (0.5 + 1000 * calls / 400e3), rel=0.1)
    finishes = [done.result["finish_ns"], rankcast.json("run", "t.json", *flags)["finish_ns"]]
    times = [*map(float, done.stderr.split()), *(finish / 1000 for finish in finishes)]
    assert times == pytest.approx([row["time_us"]] * 4, rel=1e-4)


def test_grouped_sends_are_direct_on_any_cluster(run):
    plans = run("sends.c", "all-pairs", flags=["--cluster", "ring:4"]).result["plans"]
    assert [used["name"] for used in plans] == ["direct"]


@pytest.mark.parametrize(
    ("routes", "printed", "warning"),
    [
        ("stream device event copy joined poll-event poll-stream poll-time", "0 2", None),
        ("barrier flag far-copy", "0 2", "not seen to wait"),
        ("none other-stream", "600 -1", "returned cudaErrorNotReady"),
    ],
)
def test_an_event_has_a_time_once_it_is_waited_for(run, routes, printed, warning):
    for route in routes.split():
        done = run("events.c", route)
        assert done.stderr.splitlines()[0] == printed, route
        warnings = done.result["warnings"]
        assert warning in warnings[0] if warning else warnings == [], route


@pytest.mark.parametrize(
    ("trace", "remedy"),
    [("b.et", "give --trace a folder of its own"), ("a.et", "remove the old files")],
)
def test_a_trace_that_cannot_be_saved_leaves_the_forecast(run, rankcast, build, trace, remedy):
    run("sends.c", "ring", flags=["--trace", "a.et"])
    command = ["--json", "-", "--trace", trace, "--", build("one_thread.c"), "timed"]
    done = rankcast("exec", *command, status=2)
    result = json.loads(done.stdout)
    assert result["ranks"] == run("one_thread.c", "timed").result["ranks"]
    assert remedy in result["warnings"][0]
    assert "the trace was not saved" in done.stderr


@pytest.mark.parametrize("script", ["poll-lone-rank", "poll-unmatched"])
def test_polling_for_a_rank_that_never_comes_times_out(run, script):
    done = run("one_thread.c", script, flags=["--timeout", 0.3], status=1)
    assert "never called it" in done.stderr
    assert "give a longer --timeout" in done.stderr


@pytest.mark.parametrize("how", ["threads", "fork"])
def test_shrinking_recovers_from_a_lost_rank(run, how):
    result = run("ranks.c", how, "recover").result
    assert [(used["ranks"], used["calls"]) for used in result["plans"]] == [(3, 1)]
    assert result["warnings"] == [
        "ncclCommShrink cancelled a call of ncclAllReduce, which moved no data"
    ]


def test_misuse_of_the_runtime_fails_as_in_cuda(run):
    assert run("runtime.c", "misuse").result["warnings"][0].startswith("9 calls failed")


def test_copies_of_rows(run):
    assert run("runtime.c", "rows").stderr.startswith("ab--ef--\n")


@pytest.mark.parametrize(("script", "microseconds"), [("legacy", 12), ("per-thread", 7)])
def test_a_default_stream_for_each_thread(run, script, microseconds):
    assert float(run("runtime.c", script).stderr) == pytest.approx(microseconds)


# NCCL's numbers for types and operators.
INT8, INT32, HALF, FLOAT, FP8 = 0, 2, 6, 7, 10
SUM, PRODUCT, MAX, AVERAGE = 0, 1, 2, 4


def plan_of_all_reduce(run, kind, operator, count=1 << 26, flags=()):
    result = run("reduce.c", kind, operator, count, flags=["--no-data", *flags]).result
    return result["plans"][0]["name"], result


@pytest.mark.parametrize(
    ("kind", "operator", "in_switch"),
    [
        (FLOAT, SUM, True),
        (HALF, MAX, True),
        (INT32, MAX, True),
        (FLOAT, MAX, False),
        (FLOAT, AVERAGE, False),
        (INT32, AVERAGE, False),
        (HALF, PRODUCT, False),
        (INT8, SUM, False),
        (FP8, SUM, False),
    ],
)
def test_nvls_has_only_some_types_and_operators(run, rankcast, kind, operator, in_switch):
    name, result = plan_of_all_reduce(run, kind, operator, flags=["--trace", "t.json"])
    assert (name == "nccl:nvls") == in_switch
    assert rankcast.json("run", "t.json", "--cluster", "dgx-h100")["ranks"] == result["ranks"]


@pytest.mark.parametrize(
    ("variables", "file", "name", "warned"),
    [
        ({"NCCL_NVLS_ENABLE": "0"}, "", "nccl:ring", []),
        ({"NCCL_NVLS_ENABLE": "1", "NCCL_DEBUG": "INFO"}, "", "nccl:nvls", []),
        ({}, "# NCCL_ALGO=Tree\r\nNCCL_ALGO=Ring\r\n", "nccl:ring", []),
        ({"NCCL_ALGO": "Tree"}, "NCCL_ALGO=Ring", "nccl:tree", []),
        ({"NCCL_P2P_DISABLE": "1"}, "NCCL_BUFFSIZE=1", "nccl:nvls", ["BUFFSIZE", "P2P_DISABLE"]),
    ],
)
def test_settings_are_followed_or_named(run, monkeypatch, tmp_path, variables, file, name, warned):
    (tmp_path / "nccl.conf").write_text(file)
    for variable, value in {"NCCL_CONF_FILE": "nccl.conf", **variables}.items():
        monkeypatch.setenv(variable, value)
    used, result = plan_of_all_reduce(run, FLOAT, SUM)
    assert used.split("/")[0] == name
    assert [text.split()[0].removeprefix("NCCL_") for text in result["warnings"]] == warned


@pytest.mark.parametrize(
    ("operator", "count", "reason"),
    [(SUM, 1000, None), (SUM, 1002, "divides by its 8 chunks"), (AVERAGE, 1000, "an average")],
)
def test_a_plan_runs_only_where_its_runtime_would(run, rankcast, operator, count, reason):
    write_plan(rankcast, "all_reduce", 8)
    name, result = plan_of_all_reduce(run, FLOAT, operator, count, ["--plan", "plan.xml"])
    assert name.startswith("nccl:") == bool(reason)
    assert reason in result["unused_plans"][0]["reason"] if reason else not result["unused_plans"]


def test_warnings(run):
    assert "ncclGroupStart(); for" in run("one_thread.c", "ungrouped").result["warnings"][0]
    assert "has no ncclGroupEnd" in run("one_thread.c", "empty-group").result["warnings"][0]
    assert "ncclCommAbort cancelled" in run("ranks.c", "threads", "abort").result["warnings"][0]


def test_plans_and_nccl_settings(run, monkeypatch):
    plan = ROOT / "examples/demo/pairs-first.xml"
    ranks = re.search(r'ngpus="(\d+)"', plan.read_text())[1]
    by_flag = run("values.c", ranks, 64, flags=["--plan", plan]).result["plans"]
    assert str(plan) in [used.get("source") for used in by_flag]
    monkeypatch.setenv("MSCCL_XML_FILES", str(plan))
    assert run("values.c", ranks, 64).result["plans"] == by_flag
    monkeypatch.setenv("NCCL_ALGO", "Tree")
    assert "tree" in run("one_thread.c", "timed").result["plans"][0]["name"]
    monkeypatch.setenv("NCCL_ALGO", "Bush")
    assert "is 5, not 0" in run("one_thread.c", "timed", status=9).stderr


@pytest.mark.parametrize(
    ("first", "protocols", "later", "codes", "reason"),
    [
        ("", "", "Bush", "5 0", "NCCL_ALGO holds 'Bush'"),
        ("", "", "ring, tree", "5 0", "NCCL_ALGO holds ' tree'"),
        ("", "", "alltoall:ring", "5 0", "NCCL_ALGO holds 'alltoall'"),
        ("", "", "allreduce:tree;ring", "5 0", "only its first part"),
        # Only a ring can broadcast.
        ("^Ring", "", "^Ring", "0 5", "leave no way to run ncclBroadcast"),
        ("", "broadcast:^LL,LL128,Simple", "", "0 5", "leave no way to run ncclBroadcast"),
        ("TREE;broadcast:ring", "ll", "TREE;broadcast:ring", "0 0", ""),
    ],
)
def test_settings_fail_as_in_nccl(run, monkeypatch, first, protocols, later, codes, reason):
    monkeypatch.setenv("NCCL_ALGO", first)
    monkeypatch.setenv("NCCL_PROTO", protocols)
    done = run("one_thread.c", "settings", later)
    assert codes in done.stderr.splitlines()
    warnings = done.result["warnings"]
    assert reason in warnings[0] if reason else warnings == []


@pytest.mark.parametrize("value", ["Tree", "Bush"])
def test_nccl_1_ignores_nccl_settings(run, monkeypatch, value):
    plain = run("values.c", 4, 5, version=["--nccl1"]).result
    monkeypatch.setenv("NCCL_ALGO", value)
    result = run("values.c", 4, 5, version=["--nccl1"]).result
    assert (result["ranks"], result["plans"]) == (plain["ranks"], plain["plans"])
    assert [text[:23] for text in result["warnings"]] == ["NCCL 1 has no NCCL_ALGO"]


@pytest.mark.parametrize(
    ("flags", "files", "ranks", "code"),
    [
        (["--algorithm", "ring"], "", 2, 0),
        (["--algorithm", "nccl:ring"], "", 2, 0),
        (["--algorithm", "auto"], "", 2, 5),
        (["--plan", "plan.xml"], "", 2, 0),
        ([], "plan.xml", 2, 0),
        (["--plan", "plan.xml"], "", 4, 5),
    ],
)
def test_settings_bind_only_nccls_own_choice(run, rankcast, monkeypatch, flags, files, ranks, code):
    write_plan(rankcast, "broadcast", ranks)
    monkeypatch.setenv("NCCL_ALGO", "Tree")
    monkeypatch.setenv("MSCCL_XML_FILES", files)
    done = run("one_thread.c", "settings", "Tree", flags=flags)
    assert f"0 {code}" in done.stderr.splitlines()
    assert code != 0 or done.result["warnings"] == []


def test_the_status_of_the_program(rankcast, build):
    rankcast("exec", "--", "sh", "-c", "exit 7", status=7)
    assert "cannot be started" in rankcast("exec", "--", "./absent", status=2).stderr
    assert "never called the stand-ins" in rankcast("exec", "--", "true").stderr
    alone = subprocess.run([build("one_thread.c"), "timed"], capture_output=True, text=True)
    assert "start the program with 'rankcast exec" in alone.stderr


@pytest.mark.parametrize(
    ("library", "names"),
    [
        ("libnccl.so.2", r"p?nccl[A-Z]\w+"),
        ("libnccl.so.1", r"nccl[A-Z]\w+"),
        ("libcudart.so.13", r"(__)?cuda[A-Z]\w+|rankcast(Compute|Time|Link)|libcudart"),
    ],
)
def test_only_known_names_are_exported(rankcast, library, names):
    path = rankcast.path.parents[1] / "lib/rankcast" / library
    symbols = re.findall(r"^\w+", shell("nm", "-D", "--defined-only", "-P", path), re.MULTILINE)
    assert len(symbols) >= 13
    assert [symbol for symbol in symbols if not re.fullmatch(names, symbol)] == []


def test_threads_are_clean_under_thread_sanitizer(rankcast, tmp_path):
    source = ROOT / "src/compat/nccl/client"
    units = {tmp_path / "cudart.cpp": ["cudart"], tmp_path / "nccl.cpp": ["core", "v2"]}
    for unit, parts in units.items():
        files = [file for part in parts for file in (source / part).glob("*.cpp")]
        unit.write_text("".join(f'#include "{file}"\n' for file in files))
    flags = ["-fsanitize=thread", "-pthread", f"-I{ROOT}/src", f"-I{source}/include"]
    shell("cc", *flags, "-c", PROGRAMS / "ranks.c", "-o", tmp_path / "ranks.o")
    program = tmp_path / "ranks"
    shell("c++", "-std=c++20", *flags, *units, tmp_path / "ranks.o", "-o", program)
    # Older sanitizers cannot start in the address space of a newer kernel's randomisation.
    fixed = subprocess.run(["setarch", "-R", "true"], capture_output=True).returncode == 0
    for script in ("train", "abort"):
        done = rankcast("exec", "--", *["setarch", "-R"] * fixed, program, "threads", script)
        assert "ThreadSanitizer" not in done.stderr
