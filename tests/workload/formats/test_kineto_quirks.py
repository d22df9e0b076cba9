"""What real profiles hold beyond plain kernels and NCCL. Times are microseconds."""

import gzip
import json

import pytest
from support.profiles import LINKS, NETWORK, Profile, finishes, forecast, mentions, save

SYMMETRIC = "void (anonymous namespace)::multimem_all_reduce_kernel<c10::BFloat16, 16>(int*)"


def alone(name):
    profile = Profile(0, world=1)
    profile.kernel(0, 0, 100, name)
    return [profile]


@pytest.mark.parametrize(
    ("name", "communicates"),
    [
        (SYMMETRIC, True),
        ("void deep_ep::internode::combine<false, 8>(int4*)", True),
        ("void deep_ep::internode_ll::dispatch<true, 7168>(void*)", True),
        ("void vllm::cross_device_reduce_1stage<__half, 8>(vllm::RankData*)", True),
        ("void mscclpp::executionKernel<float>(int)", True),
        ("_ZN5aiter26cross_device_reduce_2stageIDF16_Li8EEEv", True),
        ("kuserbuffers_pushsend(int*)", True),
        ("void deep_ep::layout::get_dispatch_layout<256>(long*)", False),
        ("triton_poi_fused_add_all_reduce_0", False),
        ("void at::native::reduce_kernel<512, 1>(int)", False),
        ("void scale<float>(ncclDataType_t, float*)", False),
    ],
)
def test_communication_is_known_by_its_kernel(rankcast, name, communicates):
    rank = forecast(rankcast, alone(name), "--replay")["ranks"][0]
    assert (rank["exposed_comm_ns"], rank["compute_ns"]) == ((1e5, 0) if communicates else (0, 1e5))


def test_users_add_patterns(rankcast, tmp_path):
    (tmp_path / "k.yaml").write_text("communication: [my*PUSH]\nmemory: multimem\n")
    flags = ("--comm-scale", 2, "--kernels", "k.yaml")
    assert finishes(forecast(rankcast, alone("my_fast_push(int)"), *flags)) == [200]
    assert finishes(forecast(rankcast, alone(SYMMETRIC), *flags)) == [100]
    (tmp_path / "k.yaml").write_text("\nnetwork: [push]\n")
    assert "k.yaml:2:1: 'network'" in rankcast("run", ".", *flags, status=2).stderr


def test_another_librarys_collective_has_the_size_of_its_operators_tensor(rankcast):
    profiles = [Profile(0), Profile(1)]
    for profile in profiles:
        shapes = {"Input type": ["c10::BFloat16", ""], "Input Dims": [[50, 100], []]}
        profile.add(
            "cpu_op", "symm_mem::multimem_all_reduce_", 5, 9, **shapes, **{"External id": 4}
        )
        profile.kernel(10, 10, 300, SYMMETRIC, **{"External id": 4})
    assert finishes(forecast(rankcast, profiles, "--cluster", f"full:2,{LINKS}")) == [20, 20]


def test_a_host_that_polls_for_an_exchange_is_not_at_work(rankcast):
    profile = Profile(0, world=1)
    profile.kernel(0, 0, 1000, "deep_ep::internode::notify_dispatch()", NETWORK)
    profile.kernel(980, 1000, 1100, "deep_ep::internode::dispatch()", NETWORK)
    assert finishes(forecast(rankcast, [profile], "--comm-scale", 1)) == [1100]
    assert finishes(forecast(rankcast, [profile], "--comm-scale", 0.5)) == [550]


def test_peers_are_ranks_of_the_job(rankcast):
    profiles = [Profile(rank, world=6) for rank in range(6)]
    for profile in profiles:
        profile.kernel(0, 0, 10)
    profiles[0].collective(5, 10, 90, "send", 8000, (0, 2, 4), **{"Dst Rank": 2})
    profiles[2].collective(5, 10, 90, "recv", 8000, (0, 2, 4), **{"Src Rank": 0})
    result = forecast(rankcast, profiles, "--cluster", f"full:6,{LINKS}")
    assert finishes(result) == [18, 10, 18, 10, 10, 10]


@pytest.mark.parametrize("ending", [lambda last: "...]", lambda last: f"..., {last}]"])
def test_splits_that_pytorch_cut_short(rankcast, ending):
    """Rank 30 gets 50 rows of 20 bytes from each other rank, though no sender's list shows it."""

    def cut(items):
        return f"{str(items[:29])[:-1]}, {ending(items[-1])}"

    profiles = [Profile(rank, world=32) for rank in range(32)]
    for profile in profiles:
        gets = 50 if profile.rank == 30 else 0
        lists = {
            "In split size": cut([0] * 30 + [50, 0]),
            "Out split size": cut([gets] * 32),
            "Out msg nelems": gets * 10 * 32,
            "Process Group Ranks": cut(list(range(32))),
        }
        profile.collective(0, 0, 90, "all_to_allv", 1000, range(32), **lists)
    result = forecast(rankcast, profiles, "--cluster", f"switch:32,{LINKS}")
    assert (result["finish_ns"], result["warnings"]) == (pytest.approx(31_000), [])


@pytest.mark.parametrize("numbered", [True, False])
def test_profiles_that_begin_and_end_at_other_calls(rankcast, numbered):
    profiles = [Profile(0), Profile(1, start=2000)]
    profiles[0].events[0]["dur"] = 4500
    for profile, calls in zip(profiles, [(0, 1, 2), (1, 2, 3)], strict=True):
        for call in calls:
            start, number = 2000 * call, {"Seq": call} if numbered else {}
            profile.collective(start, start, start + 500, size=1000 * (call + 1), **number)
    result = forecast(rankcast, profiles, "--cluster", f"full:2,{LINKS}", "--algorithm", "ring")
    assert finishes(result) == [4003, 6500]
    assert mentions(result, "2 collective kernels that another member's profile lacks")


def test_a_send_whose_receive_the_profile_missed_leaves_the_others_paired(rankcast):
    sender, receiver = Profile(0), Profile(1, start=2000)
    for start in (0, 2000):
        sender.collective(start, start, start + 500, "send", 8000)
    receiver.collective(2000, 2000, 2500, "recv", 8000)
    result = forecast(rankcast, [sender, receiver], "--cluster", f"full:2,{LINKS}")
    assert finishes(result) == [2008, 2008]


def test_kernels_that_overlap_on_a_stream(rankcast):
    profile = Profile(0, world=1)
    for start, end in [(0, 100), (60, 160), (160, 400), (160, 300), (400, 450)]:
        profile.kernel(0, start, end)
    assert finishes(forecast(rankcast, [profile])) == [450]
    assert finishes(forecast(rankcast, [profile], "--compute-scale", 0.5)) == [225]


@pytest.mark.parametrize("times", [{"ts": 0, "dur": 0}, {"ts": 0}, {"dur": -5}, {"dur": 1.8e16}])
def test_records_with_no_time(rankcast, times):
    profiles = [Profile(0), Profile(1)]
    for profile in profiles:
        profile.kernel(0, 0, 50, "lost")
        profile.collective(50, 50, 150)
        profile.collective(60, 150, 250)
    for event in (profiles[0].events[2], profiles[0].events[6]):
        event.update(times)
    result = forecast(rankcast, profiles, "--replay")
    assert finishes(result) == [250, 250]
    assert mentions(result, "no times for 2 operations")


def test_broken_quotes_are_blamed_on_with_stack(rankcast, tmp_path):
    profile = alone("gemm")[0]
    profile.add("python_function", "NAME", 0, 5)
    (tmp_path / "p.json").write_text(profile.text().replace("NAME", '{"a": 1}'))
    assert "with_stack=True" in rankcast("run", "p.json", status=2).stderr


@pytest.mark.parametrize(
    ("names", "paths"),
    [
        (("rank1_trace.json", "rank0_trace.json"), ("d", "d/rank0_trace.json", "d/rank")),
        (("t.7.json.gz", "t.4.json.gz"), ("d", "d/t", "d/t.4.json.gz")),
        (("alice.json", "bob.json"), ("d",)),
    ],
)
def test_a_files_rank_comes_from_its_content(rankcast, tmp_path, names, paths):
    (tmp_path / "d").mkdir()
    for rank, name in enumerate(names):
        profile = Profile(rank)
        profile.kernel(0, 0, 100 + rank)
        content = profile.text().encode()
        (tmp_path / "d" / name).write_bytes(gzip.compress(content) if "gz" in name else content)
    for path in paths:
        assert finishes(rankcast.json("run", path, "--timeline", "d/out.json")) == [100, 101]


def test_a_damaged_file_of_a_set_is_not_passed_over(rankcast, tmp_path):
    profile = Profile(0)
    profile.kernel(0, 0, 100)
    (tmp_path / "rank0_trace.json").write_text(profile.text())
    (tmp_path / "rank1_trace.json").write_text("")
    assert "rank1_trace.json" in rankcast("run", ".", status=2).stderr


@pytest.mark.parametrize("name", ["worker.{}.pt.trace.json", "trace.{}.json"])
@pytest.mark.parametrize("ranked", [False, True])
def test_cycles_of_one_process_are_not_ranks(rankcast, tmp_path, name, ranked):
    for cycle in range(2):
        profile = Profile(0, world=1, clock=cycle * 5_000_000)
        profile.kernel(0, 0, 100 + cycle)
        content = profile.text() if ranked else json.dumps({"traceEvents": profile.events})
        (tmp_path / name.format(cycle)).write_text(content)
    assert "one profile for each rank" in rankcast("run", ".", status=2).stderr
    flags = () if ranked else ("--ranks", 1)
    assert finishes(rankcast.json("run", name.format(1), *flags)) == [101]


def test_ranks_that_were_not_profiled_leave_gaps_in_the_names(rankcast):
    profiles = [Profile(0, world=16), Profile(8, world=16)]
    for profile in profiles:
        profile.kernel(0, 0, 100)
    save(rankcast, profiles)
    assert mentions(rankcast.json("run", "kineto"), "only 2 of the job's 16 ranks")


def test_a_wait_is_for_the_call_of_that_number_in_its_own_group(rankcast):
    profile = Profile(0, world=1)
    for stream, group, end in [(20, "a", 100), (21, "b", 10)]:
        call = {"Collective name": "allreduce", "Process Group Name": group, "Seq": 1}
        profile.kernel(0, 0, end, "ncclDevKernel_Generic()", stream, **call)
    wait = {"Collective name": "wait", "Process Group Name": "a", "Seq": 1}
    profile.add("cpu_op", "record_param_comms", 199, 3, **wait)
    profile.call("cudaStreamWaitEvent", 200)
    profile.kernel(300, 300, 350)
    assert finishes(forecast(rankcast, [profile], "--replay", "--comm-scale", 10)) == [1050]
