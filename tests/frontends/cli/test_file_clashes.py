"""An output never replaces a file that the same command reads."""

import pytest

STEP = ("gen", "transformer", "--model", "llama3-8b", "--layers", 1, "--dp", 2)


@pytest.mark.parametrize(
    ("workload", "output"),
    [
        ("step", "step.json"),
        ("et/w", "et/w.1.et"),
        ("et", "et/comm_group.json"),
        ("et/w.0.et", "et/w.1.et"),
    ],
)
def test_files_behind_a_prefix_or_folder_are_kept(rankcast, tmp_path, workload, output):
    rankcast(*STEP, "-o", "step.json")
    rankcast("convert", "step.json", "et/w.et")
    before = (tmp_path / output).read_bytes()
    done = rankcast("run", workload, "--json", output, status=2)
    assert "would be overwritten" in done.stderr
    assert (tmp_path / output).read_bytes() == before


def test_a_numbered_neighbour_of_a_whole_workload_is_no_rank(rankcast, tmp_path):
    rankcast(*STEP, "-o", "step.0.json")
    (tmp_path / "step.1.json").write_text("an earlier result")
    rankcast("run", "step.0.json", "--json", "step.1.json")
    assert "finish_ns" in (tmp_path / "step.1.json").read_text()
