"""The packet model against the results that ASTRA-sim's ns-3 back end and htsim gave."""

import json

import pytest
from astra_case import times_in
from packet_data import (
    NS3_FLAGS,
    copy_case,
    errors_in_percent,
    ns3_cases,
    outcome_in,
    recorded_outcome,
    write_htsim_case,
)


def test_every_ns3_case_is_within_its_tolerance(rankcast, corpus, tmp_path):
    cases = ns3_cases(corpus / "data/packet")
    assert len(cases) >= 24
    faults = []
    for case in cases:
        rankcast.folder = copy_case(case, tmp_path)
        ours = outcome_in(rankcast.folder, times_in(rankcast("astra", *NS3_FLAGS).stdout))
        tolerances = json.loads((case / "expected.json").read_text())["tolerance_percent"]
        for key, error in errors_in_percent(ours, recorded_outcome(case)).items():
            if abs(error) > tolerances[key]:
                faults.append((case.name, key, error))
    assert faults == []


@pytest.mark.parametrize("name", ["flow_sizes_clos16", "flow_switch8", "incast2_none"])
def test_messages_that_nothing_random_touches_end_at_the_same_nanosecond(
    rankcast, corpus, tmp_path, name
):
    rankcast.folder = copy_case(corpus / "data/packet" / name, tmp_path)
    rankcast("astra", *NS3_FLAGS)
    rows = [line.split() for line in (rankcast.folder / "fct.txt").read_text().splitlines()]
    expected = json.loads((rankcast.folder / "expected.json").read_text())["flows"]["rows"]
    assert sorted([int(row[2]), *map(int, row[4:7])] for row in rows) == sorted(
        row[2:] for row in expected
    )


@pytest.mark.parametrize("traffic", ["perm128", "perm1024", "incast128"])
def test_nscc_is_within_a_tenth_of_htsim(rankcast, corpus, traffic):
    data, name = corpus / "data/packet", f"{traffic}.nscc.seed13"
    recorded = json.loads((data / "htsim/results.json").read_text())[name]["fct_us"]
    result = rankcast.json(*write_htsim_case(data, name, rankcast.folder))
    times = result["packets"]["message_times"]
    assert times["mean_ns"] / 1000 == pytest.approx(recorded["mean"], rel=0.1)
    assert times["max_ns"] / 1000 == pytest.approx(recorded["max"], rel=0.1)
