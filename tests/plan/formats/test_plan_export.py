"""Writing plans, and reading them back."""

import json
from xml.etree import ElementTree

import pytest
from support.forecasts import assert_refused
from support.plans import put_json, ring_xml, swap_xml, time_us, without_openings

EXPORTS = [
    ("ring", "all_reduce", "switch:8"),
    ("ring", "gather", "ring:5"),
    ("ring", "alltoall", "switch:8"),
    ("multi-ring", "reduce_scatter", "torus:4x2"),
    ("direct", "all_reduce", "switch:8"),
    ("direct", "sendrecv", "switch:3"),
    ("halving-doubling", "all_reduce", "torus:3x2"),
    ("tree", "all_reduce", "torus:4x2"),
    ("tree", "broadcast", "switch:7"),
    ("bruck", "alltoall", "switch:8"),
    ("hierarchical", "all_gather", "torus:4x2"),
]


@pytest.mark.parametrize("out", ["out.xml", "out.json", "out.et"])
@pytest.mark.parametrize(("algorithm", "collective", "cluster"), EXPORTS)
def test_an_exported_algorithm_takes_the_same_time(rankcast, algorithm, collective, cluster, out):
    flags = ["--collective", collective, "--cluster", cluster, "--size", "30K"]
    rankcast("plan", "convert", algorithm, out, *flags)
    checked = rankcast.json("plan", "check", out, "--strict")
    assert (checked["collective"], checked["warnings"]) == (collective, [])
    if out == "out.json":
        path = rankcast.folder / out
        path.write_text(json.dumps(without_openings(json.loads(path.read_text()))))
    assert time_us(rankcast, collective, cluster, "30K", "--plan", out) == time_us(
        rankcast, collective, cluster, "30K", "--algorithm", algorithm
    )


def test_the_librarys_own_choice_exports_with_its_costs(rankcast):
    flags = ["--collective", "all_reduce", "--cluster", "dgx-a100", "--size", "4M"]
    rankcast("plan", "convert", "auto", "out.xml", *flags)
    expected = time_us(rankcast, "all_reduce", "dgx-a100", "4M")
    exported = time_us(rankcast, "all_reduce", "dgx-a100", "4M", "--plan", "out.xml")
    assert exported == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    ("target", "coll"),
    [("msccl", "reduce_scatter"), ("rccl", "reducescatter"), ("azure", "reducescatter")],
)
def test_a_target_gets_xml_that_it_loads(rankcast, tmp_path, target, coll):
    rankcast(
        "plan", "convert", "ring", "out.xml", "--collective", "ReduceScatter", "--target", target
    )
    assert f'coll="{coll}"' in (tmp_path / "out.xml").read_text()
    rankcast("plan", "check", "out.xml", "--target", target)


def test_an_opening_takes_one_latency(rankcast):
    """Six steps of 1 us on the link and 1 us of latency, after a signal."""
    cluster = "ring:4,bandwidth=1GB/s,latency=1us"
    flags = ["--collective", "all_reduce", "--cluster", cluster, "--size", 4000]
    rankcast("plan", "convert", "ring", "out.json", *flags)
    assert time_us(rankcast, "all_reduce", cluster, 4000, "--plan", "out.json") == 1 + 6 * 2


@pytest.mark.parametrize("collective", ["gather", "scatter"])
def test_rccl_counts_one_share_of_a_gather_or_scatter(rankcast, tmp_path, collective):
    flags = ["--collective", collective, "--cluster", "switch:4", "--target", "rccl"]
    assert "any root" in rankcast("plan", "convert", "direct", "out.xml", *flags).stderr
    algo = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert algo.get("nchunksperloop") == "1"
    assert {algo[0].get("i_chunks"), algo[0].get("o_chunks")} == {"1", "4"}
    rankcast("plan", "check", "out.xml", "--target", "rccl")
    algo.set("maxBytes", "1000")
    ElementTree.ElementTree(algo).write(tmp_path / "share.xml")
    assert rankcast.json("plan", "show", "share.xml")["max_bytes"] == 4000
    rankcast("plan", "convert", "share.xml", "again.xml")
    assert 'maxBytes="1000"' in (tmp_path / "again.xml").read_text()
    algo.set("nchunksperloop", "4")
    ElementTree.ElementTree(algo).write(tmp_path / "whole.xml")
    rankcast("plan", "check", "whole.xml")
    done = rankcast("plan", "check", "whole.xml", "--target", "rccl", status=1)
    assert "only a part of the data would move" in done.stdout


def test_msccl_gets_a_window_whose_scratch_it_can_allocate(rankcast, tmp_path):
    flags = ["direct", "out.xml", "--collective", "all_reduce", "--ranks", 4]
    assert "allocates scratch" in rankcast("plan", "convert", *flags).stderr
    rankcast("plan", "check", "out.xml", "--target", "msccl", status=1)
    rankcast("plan", "convert", *flags, "--target", "msccl")
    algo = ElementTree.parse(tmp_path / "out.xml").getroot()
    chunk = int(algo.get("maxBytes")) // int(algo.get("nchunksperloop"))
    assert 2**30 < chunk * max(int(gpu.get("s_chunks")) for gpu in algo) <= 2**31
    rankcast("plan", "check", "out.xml", "--target", "msccl")


def test_no_more_reductions_are_joined_than_a_kernel_adds(rankcast, tmp_path):
    flags = ["--collective", "reduce_scatter", "--cluster", "switch:20", "--target", "azure"]
    rankcast("plan", "convert", "direct", "out.xml", *flags)
    runs = []
    for block in ElementTree.parse(tmp_path / "out.xml").iter("tb"):
        marks = ("x" + " " * int(s.get("hasdep")) if s.get("type") == "re" else " " for s in block)
        runs += "".join(marks).split()
    assert max(map(len, runs)) == 15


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
        (["long.xml", "out.xml", "--target", "azure"], "above the limit of 64"),
        (["direct", "out.xml", "--collective", "gather", "--target", "azure"], "unknown to it"),
        (["puts.json", "out.txt"], ".xml"),
        (["puts.json", "old.et"], "in the way"),
    ]:
        assert_refused(rankcast, ["plan", "convert", *arguments], phrase, status=2)
    assert not list(tmp_path.glob("out*"))
