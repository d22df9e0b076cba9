"""A generated step's groups are kept within NVLink domains."""

import pytest

EXPERTS = "--model qwen3-30b-a3b --layers 1 --dp 128 --ep 64"


def finish(rankcast, flags, cluster):
    rankcast("gen", "transformer", *flags.split(), "-o", "s.json")
    return rankcast.json("run", "s.json", "--cluster", cluster)["finish_ns"]


@pytest.mark.parametrize("racks", ["gb200-nvl72", "gb200-nvl72:nodes=2"])
def test_64_experts_take_64_gpus_of_each_rack(rankcast, racks):
    aligned = finish(rankcast, EXPERTS, "gb200-nvl72:gpus-per-node=64,nics=64")
    assert finish(rankcast, EXPERTS, racks) == pytest.approx(aligned, rel=0.01)


def test_a_stated_placement_is_followed(rankcast):
    packed = finish(rankcast, EXPERTS, "{base: gb200-nvl72, placement: [0]}")
    assert packed > 1.1 * finish(rankcast, EXPERTS, "gb200-nvl72")


def test_groups_straddle_where_there_is_no_room_to_spare(rankcast):
    flags = "--layers 1 --hidden 6144 --heads 48 --seq 2048 --tp 6 --pp 2"
    whole = finish(rankcast, flags, "dgx-h100:gpus-per-node=6,nics=6")
    assert finish(rankcast, flags, "dgx-h100") == pytest.approx(whole, rel=0.02)
    flags = flags.replace("--pp 2", "--dp 4")
    assert finish(rankcast, flags, "dgx-h100:nodes=3") > finish(rankcast, flags, "dgx-h100")


def test_an_override_may_name_a_gpu_that_is_left_idle(rankcast):
    slow = "{base: gb200-nvl72, overrides: [{ranks: %s, speed: 0.5}]}"
    usual = finish(rankcast, EXPERTS, "gb200-nvl72")
    assert finish(rankcast, EXPERTS, slow % "node0/gpu70") == usual
    assert finish(rankcast, EXPERTS, slow % "70") > usual
