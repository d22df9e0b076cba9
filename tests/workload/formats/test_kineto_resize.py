"""--ranks on profiles: which groups grow, and where the new ranks lie."""

import json

import pytest
from support.profiles import LINKS, Profile, finishes, forecast, mentions, save

GATHER, SCATTER = "_allgather_base", "_reduce_scatter_base"


def job(world, *calls):
    """Each call is a collective, its group's stride and size, and the group's description."""
    profiles = [Profile(rank, world=world) for rank in range(world)]
    for rank, profile in enumerate(profiles):
        for step, (name, stride, size, description) in enumerate(calls):
            first = rank - rank // stride % size * stride
            group = {
                "Process Group Name": f"{step + 1}{first}",
                "Process Group Description": description,
            }
            members = range(first, first + stride * size, stride)
            profile.collective(
                100 * step, 100 * step, 100 * step + 50, name, 8000, members, **group
            )
    return profiles


def sizes(result):
    return {plan["collective"]: plan["ranks"] for plan in result["plans"]}


@pytest.mark.parametrize("path", [".", "kineto.1.json"])
@pytest.mark.parametrize(
    ("calls", "ranks", "expected"),
    [
        ([("allreduce", 1, 2, ""), (SCATTER, 2, 2, "")], 12, (2, 6)),
        ([("allreduce", 2, 2, "mesh_tp"), (SCATTER, 1, 2, "mesh_dp")], 8, (2, 4)),
        ([("allreduce", 2, 2, "mesh_dp_replicate"), (SCATTER, 1, 2, "mesh_dp_shard")], 8, (4, 2)),
        ([("allreduce", 1, 4, "default_pg"), (SCATTER, 1, 4, "TENSOR_MODEL_PARALLEL")], 8, (8, 4)),
        ([(SCATTER, 1, 4, "DATA_PARALLEL_GROUP"), ("all_to_all", 1, 4, "")], 16, (16, 4)),
        ([("allreduce", 1, 4, "default_pg")], 3, (3,)),
    ],
)
def test_only_data_parallel_groups_grow(rankcast, path, calls, ranks, expected):
    save(rankcast, job(4, *calls))
    result = rankcast.json("run", path, "--ranks", ranks)
    assert (len(result["ranks"]), tuple(sizes(result).values())) == (ranks, expected)


def test_a_group_that_could_be_either_is_asked_for(rankcast):
    profiles = job(4, ("allreduce", 1, 4, "undefined"))
    save(rankcast, profiles)
    assert "--data-parallel '10'" in rankcast("run", ".", "--ranks", 8, status=2).stderr
    for name, size in [("10", 8), ("none", 4)]:
        result = forecast(rankcast, profiles, "--ranks", 8, "--data-parallel", name)
        assert sizes(result) == {"all_reduce": size}
    assert "'10'" in rankcast("run", ".", "--ranks", 8, "--data-parallel", "dp", status=2).stderr
    error = rankcast("run", ".", "--ranks", 6, "--data-parallel", "none", status=2).stderr
    assert "would cut group '10'" in error


@pytest.mark.parametrize(
    ("caller", "size"), [("_ReduceFromModelParallelRegion", 2), ("FSDP::post_backward", 4)]
)
def test_the_calling_operator_tells_what_a_group_is_for(rankcast, caller, size):
    profiles = job(2, ("allreduce", 1, 2, "undefined"))
    for profile in profiles:
        profile.add("cpu_op", caller, 0, 20)
    result = forecast(rankcast, profiles, "--ranks", 4)
    assert sizes(result) == {"all_reduce": size}
    assert mentions(result, "exchange no gradients") == (size == 2)


def test_a_gathered_tensor_keeps_its_size(rankcast):
    flags = ("--ranks", 4, "--cluster", f"full:4,{LINKS}", "--algorithm", "ring")
    # Two shards of 8,000 bytes become four of 4,000, of which each rank passes on three.
    assert finishes(forecast(rankcast, job(2, (GATHER, 1, 2, "mesh_dp")), *flags)) == [12] * 4


def test_new_replicas_lie_inside_each_pipeline_stage(rankcast, tmp_path):
    profiles = job(4, (SCATTER, 1, 2, "DATA_PARALLEL_GROUP"))
    for rank, profile in enumerate(profiles):
        verb = "send" if rank < 2 else "recv"
        profile.collective(100, 100, 190, verb, 8000 * (1 + rank % 2), (rank % 2, rank % 2 + 2))
    result = forecast(rankcast, profiles, "--ranks", 8, "--cluster", f"full:8,{LINKS}")
    assert finishes(result) == [108, 116] * 4
    rankcast("convert", ".", "out/w.et", "--ranks", 8)
    groups = json.loads((tmp_path / "out/comm_group.json").read_text())
    assert sorted(groups.values()) == [[0, 1, 2, 3], [4, 5, 6, 7]]


@pytest.mark.parametrize("copy", ["out/w.json", "out/w.et"])
def test_a_job_with_fewer_replicas_converts(rankcast, copy):
    save(rankcast, job(6, ("allreduce", 1, 2, "mesh_tp"), (SCATTER, 2, 3, "mesh_dp")))
    rankcast("convert", ".", copy, "--ranks", 4)
    result = rankcast.json("run", copy)
    assert (sizes(result), len(result["ranks"])) == ({"all_reduce": 2, "reduce_scatter": 2}, 4)
