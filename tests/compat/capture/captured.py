"""Reads what `rankcast capture` wrote."""

import json
from pathlib import Path

SCRIPTS = Path(__file__).parent / "scripts"


def capture(rankcast, python, script, *words, ranks=1, flags=(), status=0):
    """The finished process, with its JSON as `result` and the workload as `step`."""
    command = ["--ranks", ranks, *flags, "-o", "step.json", "--", python, SCRIPTS / script, *words]
    done = rankcast("capture", "--json", "-", *command, status=status)
    path = rankcast.folder / "step.json"
    assert path.exists() == (status == 0)
    if status == 0:
        done.result, done.step = json.loads(done.stdout), json.loads(path.read_text())
    return done


def classes_of(done):
    return {row["ranks"]: row["ran"] for row in done.result["classes"]}


def calls_of(program):
    """The kind and bytes of each call, in order."""
    return [
        [node.get("comm_type", node["NodeType"].lower()), node["CommSize"]]
        for node in program["workload_graph"]
        if "CommSize" in node
    ]


def kernels_of(step, device="GPU"):
    """Those of the first program."""
    return [
        kernel
        for node in step["programs"][0]["workload_graph"]
        if "Kernels" in node and node.get("Device", "GPU") == device
        for kernel in step["kernel_lists"][node["Kernels"]]
    ]
