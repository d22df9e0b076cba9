"""`rankcast calibrate`, on output in the forms that nccl-tests prints."""

import pytest
from support.plans import ring_xml

SIZES = [1 << power for power in range(10, 34, 2)]
SLOWER = """
base: dgx-h100
costs: {launch: 12 us}
overrides: [{links: node, scale: 0.9}, {links: network, scale: 0.6}]
library: {ll: {network_hop: 9 us}, ll128: {network_hop: 12 us}, simple: {network_hop: 20 us}}
"""


def header(ranks, hosts, program=""):
    lines = [f"# Collective test starting: {program}"] if program else []
    lines += [
        "# nThread 1 nGpus 1 minBytes 8 maxBytes 8589934592 step: 2(factor)",
        "# Using devices",
    ]
    lines += [
        f"#  Rank {rank:2} Group  0 Pid {900 + rank:6} on host{rank * hosts // ranks} "
        "device  0 [0x18] NVIDIA H100"
        for rank in range(ranks)
    ]
    return "\n".join([*lines, "#  size count type redop root time algbw busbw #wrong", ""])


def line(size, time, factor, middle="sum -1"):
    figures = f"{time:.2f} {size / time / 1e3:.2f} {size / time / 1e3 * factor:.2f} 0"
    return f"{size:12} {size // 4:12} float {middle} {figures} {figures}\n"


def times_of(rankcast, cluster, collective, ranks):
    flags = ("--ranks", ranks, "-b", SIZES[0], "-e", SIZES[-1], "-f", 4)
    return [
        row["time_us"]
        for row in rankcast.json("bench", collective, "--cluster", cluster, *flags)["rows"]
    ]


def scored(rankcast, tmp_path, text, *flags, name="run.txt"):
    (tmp_path / name).write_text(text)
    return rankcast.json("calibrate", name, "--score", *flags)


def essence(result):
    return [
        (r["collective"], r["ranks"], r["nodes"], r["bytes"], r["measured_us"])
        for r in result["rows"]
    ]


def test_a_known_cluster_is_recovered_and_predicts_a_larger_run(rankcast, tmp_path):
    (tmp_path / "truth.yaml").write_text(SLOWER)
    log = ""
    for ranks in (8, 16):
        times = times_of(rankcast, "truth.yaml", "all_gather", ranks)
        log += header(ranks, ranks // 8, "all_gather_perf")
        log += "".join(
            line(*row, 1 - 1 / ranks, "none -1") for row in zip(SIZES, times, strict=True)
        )
    (tmp_path / "log.txt").write_text(log)
    result = rankcast.json("calibrate", "log.txt", "--cluster", "dgx-h100", "-o", "fitted.yaml")
    assert result["error_before"] > 0.15
    assert result["error_after"] < 0.04
    assert result["warnings"] == []
    promised = [row["after_us"] for row in result["rows"] if row["ranks"] == 16]
    assert times_of(rankcast, "fitted.yaml", "all_gather", 16) == pytest.approx(promised, rel=1e-6)
    assert times_of(rankcast, "fitted.yaml", "reduce_scatter", 32) == pytest.approx(
        times_of(rankcast, "truth.yaml", "reduce_scatter", 32), rel=0.2
    )


def fitted_to_scaled_links(rankcast, tmp_path, base, scales, node_counts):
    overrides = ", ".join(f"{{links: {links}, scale: {scale}}}" for links, scale in scales.items())
    (tmp_path / "truth.yaml").write_text(f"base: {base}\noverrides: [{overrides}]\n")
    table = "collective,ranks,nodes,bytes,time_us\n"
    for nodes in node_counts:
        times = times_of(rankcast, "truth.yaml", "all_reduce", 8 * nodes)
        for size, time in zip(SIZES, times, strict=True):
            table += f"all_reduce,{8 * nodes},{nodes},{size},{time}\n"
    (tmp_path / "runs.csv").write_text(table)
    result = rankcast.json("calibrate", "runs.csv", "--cluster", base)
    found = {
        parameter["name"].removeprefix("links."): float(parameter["after"])
        for parameter in result["parameters"]
        if parameter["name"].startswith("links.")
    }
    return result, {"node": 1, "network": 1} | found


@pytest.mark.parametrize(
    ("base", "scales"),
    [
        ("dgx-h100", {"node": 1, "network": 0.5}),
        ("dgx-h100", {"node": 0.7, "network": 0.2}),
        ("dgx-a100", {"node": 1, "network": 0.3}),
    ],
)
def test_a_link_that_was_not_the_bottleneck_is_recovered(rankcast, tmp_path, base, scales):
    result, found = fitted_to_scaled_links(rankcast, tmp_path, base, scales, (1, 2))
    assert found == pytest.approx(scales, rel=0.05)
    assert result["error_after"] < 0.01
    assert result["warnings"] == []


def test_runs_across_nodes_alone_blame_the_network_with_a_warning(rankcast, tmp_path):
    scales = {"node": 1, "network": 0.5}
    result, found = fitted_to_scaled_links(rankcast, tmp_path, "dgx-h100", scales, (2,))
    assert found == pytest.approx(scales, rel=0.05)
    assert "cannot tell" in result["warnings"][0]
    assert "keeps the bandwidth inside nodes" in result["warnings"][0]


def test_links_far_faster_than_the_base_cluster_give_a_warning(rankcast, tmp_path):
    # 200 GB/s, where the shape has 50.
    rows = "".join(line(size, 10 + size / 200e3, 1) for size in SIZES)
    (tmp_path / "log.txt").write_text(header(2, 1) + rows)
    result = rankcast.json("calibrate", "log.txt", "--cluster", "full:2")
    assert "does not describe the hardware" in str(result["warnings"])


def test_no_link_is_fitted_beyond_its_data_sheet(rankcast, tmp_path):
    # 60 GB/s through a NIC of 50.
    rows = "".join(f"all_gather,4,4,{size},{20 + size * 0.75 / 60e3}\n" for size in SIZES)
    (tmp_path / "runs.csv").write_text("collective,ranks,nodes,bytes,time_us\n" + rows)
    result = rankcast.json("calibrate", "runs.csv", "--keep-node", "-o", "fitted.yaml")
    assert "does not describe the hardware" in str(result["warnings"])
    flags = ["--cluster", "fitted.yaml:nodes=4,gpus-per-node=1", "-b", "16G"]
    assert 48 < rankcast.json("bench", "all_gather", *flags)["rows"][0]["busbw_gb_s"] <= 50


def test_runs_of_a_custom_plan_give_the_rate_of_a_block(rankcast, tmp_path):
    (tmp_path / "truth.yaml").write_text("base: dgx-h100\nlibrary: {simple: {send_rate: 12 GB/s}}")
    (tmp_path / "ring.xml").write_text(ring_xml(8))
    flags = ["--cluster", "truth.yaml", "--plan", "ring.xml", "-b", "1K", "-e", "1G", "-f", 4]
    table = "collective,ranks,nodes,bytes,time_us\n" + "".join(
        f"all_reduce,8,1,{row['bytes']},{row['time_us']}\n"
        for row in rankcast.json("bench", "all_reduce", *flags)["rows"]
    )
    (tmp_path / "runs.csv").write_text(table)

    def fitted(*flags):
        result = rankcast.json("calibrate", "runs.csv", "--plan", "ring.xml", *flags)
        return {one["name"]: float(one["after"].split()[0]) for one in result["parameters"]}

    rate = "library.simple.send_rate"
    assert fitted("--keep", "links.node")[rate] == pytest.approx(12, rel=0.05)
    assert rate not in fitted("--keep", rate)
    assert rate in rankcast("calibrate", "runs.csv", "--keep", rate[:-1], status=2).stderr


def test_a_cluster_without_a_library_is_fitted_too(rankcast, tmp_path):
    # A ring on two GPUs: 10 us, and two steps of half the buffer at 20 GB/s.
    rows = "".join(line(size, 10 + size / 20e3, 1) for size in SIZES)
    (tmp_path / "log.txt").write_text(header(2, 1) + rows)
    (tmp_path / "base.yaml").write_text("base: full:2\n")
    (tmp_path / "out").mkdir()
    text = rankcast(
        "calibrate", "log.txt", "--cluster", "base.yaml", "-o", "out/fitted.yaml"
    ).stdout
    assert "before" in text
    expected = [10 + size / 20e3 for size in SIZES]
    assert times_of(rankcast, "out/fitted.yaml", "all_reduce", 2) == pytest.approx(
        expected, rel=0.03
    )


@pytest.mark.parametrize("tag", ["", "[1,0]<stdout>:", " 0: ", "[default0]:"])
@pytest.mark.parametrize("middle", ["sum -1", "sum"])
def test_versions_and_launchers_read_alike(rankcast, tmp_path, tag, middle):
    text = header(16, 2) + line(0, 1, 0, middle) + line(1 << 30, 5000, 1.875, middle)
    text += "host0:900:900 [0] NCCL INFO comm 0x55 rank 0 nranks 16 - Destroy COMPLETE\n"
    result = scored(rankcast, tmp_path, "".join(tag + part + "\r\n" for part in text.splitlines()))
    assert essence(result) == [("all_reduce", 16, 2, 1 << 30, 5000)]


def test_the_collective_comes_from_the_command_the_flag_or_the_file_name(rankcast, tmp_path):
    text = header(8, 1) + line(1 << 30, 3000, 0.875, "")
    command = "$ mpirun -np 8 ./build/alltoall_perf -b 1G -e 1G\n"
    assert essence(scored(rankcast, tmp_path, command + text))[0][0] == "alltoall"
    assert (
        essence(scored(rankcast, tmp_path, text, "--collective", "AllGather"))[0][0] == "all_gather"
    )
    assert (
        essence(scored(rankcast, tmp_path, text, name="h100-allgather.log"))[0][0] == "all_gather"
    )
    assert "--collective" in rankcast("calibrate", "run.txt", status=2).stderr


def test_bare_rows_need_their_ranks(rankcast, tmp_path):
    result = scored(rankcast, tmp_path, line(1 << 30, 5000, 1.875), "--ranks", 16)
    assert essence(result) == [("all_reduce", 16, 2, 1 << 30, 5000)]
    assert "--ranks" in rankcast("calibrate", "run.txt", status=2).stderr


def test_a_forced_algorithm_in_the_log_is_followed(rankcast, tmp_path):
    setting = "host0:900:930 [0] NCCL INFO NCCL_ALGO set by environment to Ring\n"
    result = scored(rankcast, tmp_path, header(8, 1) + setting + line(1 << 30, 5000, 1.75))
    assert result["rows"][0]["algorithm"] == "nccl:ring/simple"


def test_a_broken_row_is_left_out_with_a_warning(rankcast, tmp_path):
    result = scored(
        rankcast, tmp_path, header(2, 1) + line(1 << 30, 5000, 1) + "2048 512 float sum -1"
    )
    assert len(result["rows"]) == 1
    assert "run.txt:7" in result["warnings"][0]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "no measurement"),
        (header(8, 1), "no measurement"),
        (header(16, 1) + line(1 << 30, 5000, 1.875), "hosts of 8 GPUs"),
        (header(8, 1, "hypercube_perf") + line(1 << 30, 5000, 1), "hypercube_perf"),
        ("collective,ranks,bytes,time_us\nall_reduce,8,1024,20\n", "nodes"),
        ("collective,ranks,nodes,bytes,time_us\nall_reduce,8,1,1024,-3\n", "bad.txt:2"),
        ("collective,ranks,nodes,bytes,time_us\nall_reduce,8,1,1K,3\n", "1K"),
    ],
)
def test_unusable_input_is_refused_and_nothing_is_written(rankcast, tmp_path, text, problem):
    (tmp_path / "bad.txt").write_text(text)
    assert problem in rankcast("calibrate", "bad.txt", "-o", "out.yaml", status=2).stderr
    assert not (tmp_path / "out.yaml").exists()
