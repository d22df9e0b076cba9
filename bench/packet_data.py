"""Reads the recorded results of ASTRA-sim's ns-3 back end and of htsim, and sets their cases up."""

import json
import re
import shutil
import statistics
from dataclasses import dataclass
from pathlib import Path

from astra_case import Times

NS3_FLAGS = [
    "--workload-configuration=w",
    "--system-configuration=system.json",
    "--network-configuration=config.txt",
    "--remote-memory-configuration=remote_memory.json",
    "--logical-topology-configuration=logical.json",
]
HTSIM_TRANSPORTS = {
    "nscc": {"protocol": "ultra-ethernet"},
    "nscc_oblivious": {"protocol": "ultra-ethernet", "spraying": "oblivious"},
    # htsim's RoCE has no rate control here, and acknowledges every packet.
    "roce_pfc": {"congestion_control": "none", "header": 64, "ack_size": 64, "ack_interval": 1},
}


@dataclass(frozen=True)
class Ns3Outcome:
    """Named as the keys of a case's `tolerance_percent`."""

    latest_finish: float
    mean_fct: float
    pauses: float


def ns3_cases(data: Path) -> list[Path]:
    return sorted(path.parent for path in data.glob("*/expected.json"))


def copy_case(case: Path, folder: Path) -> Path:
    """A run writes its files beside its inputs."""
    copy = folder / case.name
    copy.mkdir()
    for path in case.iterdir():
        shutil.copyfile(path, copy / path.name)
    return copy


def recorded_outcome(case: Path) -> Ns3Outcome:
    expected = json.loads((case / "expected.json").read_text())
    return Ns3Outcome(max(expected["finish_ns"]), expected["fct_ns"]["mean"], expected["pauses"])


def outcome_in(folder: Path, times: Times) -> Ns3Outcome:
    """Of a run of either program."""
    messages = (folder / "fct.txt").read_text().splitlines()
    frames = (folder / "pfc.txt").read_text().splitlines()
    return Ns3Outcome(
        max(finish for finish, _ in times.values()),
        statistics.fmean(int(line.split()[6]) for line in messages),
        sum(line.endswith("1") for line in frames),
    )


def errors_in_percent(ours: Ns3Outcome, theirs: Ns3Outcome) -> dict[str, float]:
    return {
        key: 100 * (getattr(ours, key) - value) / max(value, 1)
        for key, value in vars(theirs).items()
    }


def workload_of(ranks: int, messages: list[tuple[int, int, int]]) -> dict[str, object]:
    """Each message is a sender, a receiver and a size. All start at once."""
    nodes: list[dict[str, object]] = []
    for sender, receiver, size in messages:
        for kind, rank, peer in [("Send", sender, receiver), ("Recv", receiver, sender)]:
            ends = {"Ranks": [rank], "Peer": peer}
            nodes.append({"ID": len(nodes), "NodeType": kind, "CommSize": size, **ends})
    return {"format": 1, "ngpus": ranks, "workload_graph": nodes}


def write_htsim_case(data: Path, name: str, folder: Path) -> list[str]:
    """`name` is a key of htsim/results.json. Returns the arguments of `rankcast`."""
    traffic, transport, seed = name.split(".")
    matrix = (data / "htsim" / f"{traffic}.cm").read_text()
    hosts = int(matrix.split()[1])
    flows = re.findall(r"(\d+)->(\d+) .* size (\d+)", matrix)
    workload = workload_of(hosts, [(int(a), int(b), int(size)) for a, b, size in flows])
    has_three_tiers = hosts == 1024 and transport == "roce_pfc"
    tiers = "leaf=8,pod=8" if has_three_tiers else {128: "leaf=8", 1024: "leaf=32"}[hosts]
    cluster = {
        "base": f"fat-tree:{hosts},bandwidth=100Gb/s,latency=1us,{tiers}",
        "seed": int(seed.removeprefix("seed")),
        "transport": HTSIM_TRANSPORTS[transport],
    }
    (folder / "traffic.json").write_text(json.dumps(workload))
    (folder / "cluster.yaml").write_text(json.dumps(cluster))
    flags = ["--network-model", "packet", "--free-network", "never"]
    return ["run", "traffic.json", "--cluster", "cluster.yaml", *flags]
