"""Real traces, ordinary mistakes and users' reports give the outcomes that the corpus states."""

import csv
import json
import os
import re
from pathlib import Path

import pytest
from support.forecasts import assert_refused, assert_survives_conversion

DATA = Path(os.environ.get("RANKCAST_CORPUS", "no corpus")).resolve() / "data"

# What the message or warning of a mistake must hold.
PHRASES = {
    "custom_plan_missing": ["nope"],
    "cycle_partial": ["cycle", "depends on node"],
    "cycle_total": ["cycle", "depends on node"],
    "dangling_dep": ["node 2", "99, which is absent"],
    "duplicate_id": ["id 1 occurs twice"],
    "group_file_missing": ["group '1'", "--groups"],
    "group_named": ["group 'dp'"],
    "group_not_member": ["is not in group"],
    "hd_a2a": ["alltoall"],
    "impl_too_long": ["2 algorithms", "1 dimension"],
    "impl_too_short": ["1 algorithm", "2 dimensions"],
    "json_trailing_comma": [r"system.json:\d+:\d+"],
    "mem_node_no_expansion": ["remote memory"],
    "mismatch_absent": ["rank 1 never joins"],
    "mismatch_order": [r"rank 0.* (\d+) bytes\n  rank \d.* (?!\1 )\d+ bytes"],
    "mismatch_size": [r"rank 0.* (\d+) bytes\n  rank \d.* (?!\1 )\d+ bytes"],
    "mismatch_type": [r"rank 0.*: (\w+) of .*\n  rank \d.*: (?!\1)\w+ of"],
    "mismatch_type_same_msgs": ["all_gather", "reduce_scatter"],
    "missing_rank": ["w.2.et: this file is missing"],
    "misspelt_chunks": ["did you mean 'active-chunks-per-dimension'"],
    "misspelt_membw": ["did you mean 'local-mem-bw'"],
    "misspelt_network_key": ["did you mean 'bandwidth'"],
    "misspelt_splits": ["did you mean 'preferred-dataset-splits'"],
    "npus_fewer_than_trace": ["8 ranks", "4 [GN]PUs"],
    "npus_more_than_trace": ["4 of 8"],
    "p2p_size_differs": [r"send of \d+ bytes", r"receive of \d+ bytes"],
    "roofline_forgotten": ["is assumed"],
    "roofline_no_attrs": ["recorded duration is used"],
    "shared_bus_on": ["model-shared-bus"],
    "truncated_empty": ["w.2.et: the file is empty"],
    "truncated_half": ["w.2.et: the file ends inside a record"],
    "truncated_last5": ["w.2.et: the file ends inside a record"],
    "unmatched_recv": ["receive of", "never sends"],
    "unmatched_send": ["nothing receives"],
    "zero_ag": ["0 bytes"],
    "zero_ar": ["0 bytes"],
    "dependency-cycle": ["w.0.et", "cycle", "node 2", "node 3"],
    "missing-comm-size": ["w.0.et", "node 2", "comm_size"],
    "dangling-ctrl-dep": ["dropped 4 ctrl_deps edges"],
    "zero-byte-collective": ["0 bytes"],
}
FINISH_RANGES = {
    "barrier_midtrace": (10_000, 20_000),
    "broadcast_1g": (19e6, 100e6),
    "control_chain": (1e6, 1e6),
    "roofline_false": (1e5, 1e5),
}
DEFECTS = {"stg_user_4rank": "--groups", "tar_resnet_dp": "no comm_size"}


def table(path):
    return list(csv.DictReader(path.open(), delimiter="\t")) if path.exists() else []


def run_case(rankcast, folder, is_refused):
    rankcast.folder = folder
    flags = ["--cluster", "network.yml", "--system", "system.json"]
    flags += ["--remote-memory", "remote_memory.json", "--json", "-"]
    if (folder / "comm_group.json").exists():
        flags += ["--groups", "comm_group.json"]
    done = rankcast("run", "w", *flags, status=None)
    assert done.returncode in ((1, 2) if is_refused else (0,)), done.stderr
    assert (done.stdout == "") == is_refused
    for phrase in PHRASES.get(folder.name, []):
        assert re.search(phrase, done.stderr), done.stderr
    return None if is_refused else json.loads(done.stdout)


@pytest.mark.parametrize("row", table(DATA / "mistakes/expected.tsv"), ids=lambda row: row["case"])
def test_mistake(rankcast, row):
    result = run_case(rankcast, DATA / "mistakes" / row["case"], row["outcome"] == "refuse")
    assert row["outcome"] == "finish" or row["case"] in PHRASES
    if row["outcome"] == "warn":
        assert result["warnings"]
    if row["case"] in FINISH_RANGES:
        least, most = FINISH_RANGES[row["case"]]
        assert least <= result["finish_ns"] <= most


@pytest.mark.parametrize(
    "path", sorted(DATA.glob("reports/*/expect.md")), ids=lambda p: p.parent.name
)
def test_report(rankcast, path):
    finish = re.search(r"^finish_ns: (\d+)", path.read_text(), re.MULTILINE)
    result = run_case(rankcast, path.parent, finish is None)
    if finish:
        assert result["finish_ns"] == pytest.approx(int(finish[1]), rel=1e-3)
    if path.parent.name == "cpu-time-is-not-comm":
        assert {rank["exposed_comm_ns"] for rank in result["ranks"]} == {0}


def chakra_workloads():
    for row in table(DATA / "traces/index.tsv"):
        if row["case"] == "json_amd_feeder":
            yield from ["json_amd_feeder/chakra", "json_amd_feeder/small_chakra"]
        elif not row["case"].startswith(("text_", "ns3_")):
            yield row["case"]


@pytest.mark.parametrize("name", list(chakra_workloads()))
def test_trace_runs_alike_in_every_format(rankcast, name):
    path = DATA / "traces" / name
    if name in DEFECTS:
        assert_refused(rankcast, ["run", path], DEFECTS[name])
    else:
        assert_survives_conversion(rankcast, path)


@pytest.mark.parametrize("name", ["json_slide", "pt_dlrm_8rank", "raw_dlrm_8rank"])
def test_replay_is_alike_in_every_format(rankcast, corpus, name):
    assert_survives_conversion(rankcast, corpus / "data/traces" / name, "--replay")


@pytest.mark.parametrize(
    "name", ["text_astra1/DLRM_HybridParallel.txt", "text_simai/microAllReduce.txt"]
)
def test_text_runs_alike_in_every_format(rankcast, corpus, name):
    assert_survives_conversion(rankcast, corpus / "data/traces" / name, reading=["--ranks", 8])


def test_the_slide_replays_to_the_sum_of_its_times(rankcast, corpus):
    result = rankcast.json("run", corpus / "data/traces/json_slide/w.json", "--replay")
    assert result["finish_ns"] == 41_770 + 97_610
