"""`rankcast astra` against the results that ASTRA-sim itself gave."""

import json
import re

import pytest

FINISHED = re.compile(r"sys\[(\d+)\] finished, (\d+) cycles, exposed communication (\d+) cycles\.")
WARNING_OF_QUIRK = {
    "Q2": "no link sharing",
    "Q3": "stores and forwards",
    "Q4": "pads a collective",
    "Q5": "ring all-to-all",
    "Q6": "runs doubleBinaryTree",
    "Q7": "lowest one only",
    "Q11": "does not simulate a broadcast",
    "Q12": "ignore the size",
    "Q13": "charges halvingDoubling",
}


def stand_in(rankcast, folder, *more, status=0):
    flags = [
        f"--workload-configuration={folder}/w",
        f"--system-configuration={folder}/system.json",
        f"--network-configuration={folder}/network.yml",
        f"--remote-memory-configuration={folder}/remote_memory.json",
    ]
    if (folder / "comm_group.json").exists():
        flags.append(f"--comm-group-configuration={folder}/comm_group.json")
    return rankcast("astra", *flags, *more, status=status)


def faults_of(rankcast, folder, engine):
    expected = json.loads((folder / "expected.json").read_text())
    aware = ["--congestion-aware"] * (expected["backend"] == "congestion_aware")
    done = stand_in(rankcast, folder, *aware, *expected.get("flags", []), "--engine", engine)
    lines = sorted(tuple(map(int, line)) for line in FINISHED.findall(done.stdout))
    if [line[1] for line in lines] != expected["finish_ns"]:
        yield "finish"
    # With replay-only, ASTRA-sim subtracts the communication too.
    exposed = [line[2] for line in lines]
    if folder.name != "comp_replay_only" and exposed != expected["exposed_comm_ns"]:
        yield "exposed"
    for quirk in expected.get("quirks", []):
        if quirk in WARNING_OF_QUIRK and done.stderr.count(WARNING_OF_QUIRK[quirk]) != 1:
            yield f"no warning of {quirk}"


@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_every_rank_has_astra_sims_times(rankcast, corpus, engine):
    folders = sorted(path.parent for path in corpus.glob("data/astra/*/expected.json"))
    assert folders
    faults = {folder.name: list(faults_of(rankcast, folder, engine)) for folder in folders}
    assert {name: found for name, found in faults.items() if found} == {}


def test_mistakes_end_in_a_whole_result_or_a_clear_error(rankcast, corpus):
    rows = (corpus / "data/mistakes/expected.tsv").read_text().splitlines()[1:]
    assert rows
    for name, outcome, _ in (row.split("\t") for row in rows):
        folder = corpus / "data/mistakes" / name
        aware = ["--congestion-aware"] * name.startswith("aware")
        done = stand_in(rankcast, folder, *aware, status=None)
        # ASTRA-sim takes the number of ranks from the network.
        if outcome == "refuse" or name == "npus_more_than_trace":
            assert (done.returncode in (1, 2), done.stdout) == (True, ""), name
            assert "fix:" in done.stderr, name
        else:
            assert done.returncode == 0, f"{name}: {done.stderr}"
            assert len(FINISHED.findall(done.stdout)) == len(list(folder.glob("w.*.et"))), name
