"""The tables and logs that `rankcast calibrate` reads, as people save and shorten them."""

import pytest

HEADER = "collective,ranks,nodes,bytes,time_us"


@pytest.fixture
def rows(rankcast, tmp_path):
    def read(text):
        (tmp_path / "m.txt").write_text(text)
        result = rankcast.json("calibrate", "m.txt", "--score")
        assert result["warnings"] == []
        return [(r["ranks"], r["nodes"], r["bytes"], r["measured_us"]) for r in result["rows"]]

    return read


@pytest.mark.parametrize(
    "table",
    [
        f'{HEADER},note\nall_reduce,8,1,1048576,1031.54,"rack 3, ""cold""\nagain"',
        f'Run 4, May\n\n{HEADER}\n,,,,\nall_reduce,8,1,"1,048,576","1,031.54"',
        f'{HEADER}\nall_reduce,8,1,1048576,"1031,54"',
        f"sep=;\n{HEADER.replace(',', ';')}\nall_reduce;8;1;1.048.576;1.031,54",
        f"{HEADER.replace(',', ';')}\nall_reduce;8;1;1\u202f048\u202f576;1031.540",
        HEADER.replace(",", "\t") + "\nall_reduce\t8\t1\t1048576\t1031,54",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(rows, table):
    assert rows(table) == [(8, 1, 1048576, 1031.54)]


def test_a_doubtful_number_follows_its_column_or_is_refused(rows, rankcast, tmp_path):
    table = f'{HEADER}\nall_reduce,8,1,"4,096","1,500"\n'
    assert rows(table + "all_reduce,8,1,8192,20.5")[0] == (8, 1, 4096, 1500)
    assert rows(table + 'all_reduce,8,1,8192,"20,5"')[0] == (8, 1, 4096, 1.5)
    (tmp_path / "m.csv").write_text(table)
    assert "m.csv:2: '1,500' may hold" in rankcast("calibrate", "m.csv", status=2).stderr


def shortened(ranks, figures="4200.0 255.65 479.35 0"):
    lines = [f"#  Rank {rank} Group 0 Pid 1 on host{rank // 8} device 0" for rank in ranks]
    row = f"1073741824 268435456 float sum -1 {figures} {figures}"
    return "\n".join(["# Collective test starting: all_reduce_perf", *lines, "# ...", row])


@pytest.mark.parametrize("listed", [(0, 7, 8, 15), (0, 1, 15), (0, 1, 2)])
def test_a_shortened_list_of_ranks(rows, listed):
    # 479.35 / 255.65 is 2 x 15 / 16.
    assert rows(shortened(listed)) == [(16, 2, 1 << 30, 4200)]


def test_a_list_that_leaves_the_number_of_ranks_open_is_refused(rankcast, tmp_path):
    (tmp_path / "m.txt").write_text(shortened((0, 1), "42000.0 25.57 51.03 0"))
    assert "--ranks and --nodes" in rankcast("calibrate", "m.txt", "--score", status=2).stderr
