"""What runs on the topologies of ASTRA-sim's and SimAI's ns-3 back ends."""

from support.chakra import collective, write_ranks


def test_a_nodes_nvswitches_add_up(rankcast, tmp_path):
    links = [f"{gpu} 2 8Gbps 0ms 0\n{gpu} 3 24Gbps 0ms 0\n" for gpu in range(2)]
    (tmp_path / "t.txt").write_text("4 2 2 0 4 H100\n2 3\n" + "".join(links))
    flags = ("-b", 4000, "--algorithm", "ring", "--cluster", "t.txt")
    assert rankcast.json("bench", "all_reduce", *flags)["rows"][0]["time_us"] == 1


def test_whether_nvswitches_reduce_can_be_stated(rankcast, tmp_path):
    (tmp_path / "t.txt").write_text("3 2 1 0 2 X1\n2\n0 2 8Gbps 0ms 0\n1 2 8Gbps 0ms 0\n")
    bench = ("bench", "all_reduce", "-b", 4000, "--algorithm", "switch", "--cluster")
    assert rankcast.json(*bench, "t.txt:nvls=yes")["rows"][0]["algorithm"] == "switch"
    assert rankcast.json(*bench, "t.txt")["rows"][0]["algorithm"] == "ring"
    assert "SimAI" in rankcast(*bench, "dgx-h100:nvls=no", status=2).stderr


def test_involved_dim_selects_logical_dimensions(rankcast, tmp_path):
    links = [f"{gpu} 8 8Gbps 0ms 0\n" for gpu in range(8)]
    (tmp_path / "t.txt").write_text("9 1 8\n8\n" + "".join(links))
    write_ranks(tmp_path, [[collective(0, 8000, involved_dim=[False, True])]] * 8)
    result = rankcast.json("run", "w", "--cluster", "t.txt:dimensions=4x2")
    assert (result["finish_ns"], result["warnings"]) == (8000, [])
