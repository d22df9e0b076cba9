"""Writing plans, and reading them back."""

import pytest
from support.forecasts import assert_refused
from support.plans import put_json, ring_xml, swap_xml, time_us

EXPORTS = [
    ("ring", "all_reduce", "dgx-h100"),
    ("ring", "gather", "ring:5"),
    ("ring", "alltoall", "dgx-a100"),
    ("multi-ring", "reduce_scatter", "dgx-a100:nodes=2"),
    ("direct", "all_reduce", "dgx-h100"),
    ("direct", "sendrecv", "switch:3"),
    ("halving-doubling", "all_reduce", "torus:3x2"),
    ("tree", "all_reduce", "dgx-a100:nodes=2"),
    ("tree", "broadcast", "switch:7"),
    ("bruck", "alltoall", "dgx-a100"),
    ("hierarchical", "all_gather", "dgx-a100:nodes=2"),
]


@pytest.mark.parametrize("out", ["out.xml", "out.json", "out.et"])
@pytest.mark.parametrize(("algorithm", "collective", "cluster"), EXPORTS)
def test_an_exported_algorithm_takes_the_same_time(rankcast, algorithm, collective, cluster, out):
    flags = ["--collective", collective, "--cluster", cluster, "--size", "30K"]
    rankcast("plan", "convert", algorithm, out, *flags)
    checked = rankcast.json("plan", "check", out, "--strict")
    assert (checked["collective"], checked["warnings"]) == (collective, [])
    assert time_us(rankcast, collective, cluster, "30K", "--plan", out) == time_us(
        rankcast, collective, cluster, "30K", "--algorithm", algorithm
    )


def test_the_librarys_own_choice_exports_with_its_costs(rankcast):
    flags = ["--collective", "all_reduce", "--cluster", "dgx-a100", "--size", "4M"]
    rankcast("plan", "convert", "auto", "out.xml", *flags)
    expected = time_us(rankcast, "all_reduce", "dgx-a100", "4M")
    assert time_us(rankcast, "all_reduce", "dgx-a100", "4M", "--plan", "out.xml") == expected


@pytest.mark.parametrize(
    ("target", "coll"), [("msccl", "reduce_scatter"), ("rccl", "reducescatter")]
)
def test_a_target_gets_xml_that_it_loads(rankcast, tmp_path, target, coll):
    rankcast(
        "plan", "convert", "ring", "out.xml", "--collective", "ReduceScatter", "--target", target
    )
    assert f'coll="{coll}"' in (tmp_path / "out.xml").read_text()
    rankcast("plan", "check", "out.xml", "--target", target)


def test_a_plan_that_would_hang_gets_a_narrower_window(rankcast, tmp_path):
    (tmp_path / "swap.xml").write_text(swap_xml(4))
    assert "maxBytes is set to 8 MiB" in rankcast("plan", "convert", "swap.xml", "out.xml").stderr
    rankcast("plan", "check", "out.xml", "--strict")


def test_a_one_sided_plan_becomes_sends_and_receives(rankcast, tmp_path):
    (tmp_path / "puts.json").write_text(put_json())
    rankcast("plan", "convert", "puts.json", "out.et", "--size", 2000)
    cluster = "full:2,bandwidth=1GB/s,latency=1us"
    assert time_us(rankcast, "all_gather", cluster, 10000, "--plan", "out") == 5 + 1


def test_what_a_format_lacks_is_refused_by_name(rankcast, tmp_path):
    (tmp_path / "puts.json").write_text(put_json())
    (tmp_path / "long.xml").write_text(ring_xml(40))
    (tmp_path / "old.2.et").touch()
    for arguments, phrase in [
        (["puts.json", "out.xml"], "one-sided"),
        (["switch", "out.et", "--collective", "all_reduce"], "in a switch"),
        (["switch", "out.json", "--collective", "all_reduce"], "glre"),
        (["long.xml", "out.xml", "--target", "rccl"], "steps in a thread block"),
        (["puts.json", "out.txt"], ".xml"),
        (["puts.json", "old.et"], "in the way"),
    ]:
        assert_refused(rankcast, ["plan", "convert", *arguments], phrase, status=2)
    assert not list(tmp_path.glob("out*"))
