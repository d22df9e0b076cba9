"""TACCL's own sketches give plans that an independent checker accepts."""

import json
import subprocess
import sys
import xml.etree.ElementTree as ET

import pytest

NDV2 = {0: "1234", 1: "235", 2: "36", 3: "7", 4: "567", 5: "67", 6: "7"}


def is_allowed(sketch, gpus, sender, receiver):
    a, b = sender % gpus, receiver % gpus
    if sender // gpus == receiver // gpus:
        return gpus == 16 or str(max(a, b)) in NDV2[min(a, b)]
    links = sketch["internode_sketch"]["internode_conn"]
    if isinstance(links, dict):
        return b in links.get(str(a), [])
    return links == "fully-connected" or a == b


@pytest.mark.parametrize(
    ("collective", "size"), [("all_gather", "1MB"), ("alltoall", "1KB"), ("all_reduce", "1MB")]
)
def test_every_sketch(rankcast, corpus, collective, size):
    folder = corpus / "data/plans/taccl-inputs"
    sketches = sorted(folder.glob("sk*.json"))
    assert sketches
    for path in sketches:
        machine, gpus = ("dgx2", 16) if "dgx2" in path.name else ("ndv2", 8)
        flags = ["--taccl-topology", folder / f"topo-{machine}-{size}.json", "--sketch", path]
        rankcast("plan", "synth", collective, "--method", "sketch", *flags, "-o", "plan.xml")
        plan = rankcast.folder / "plan.xml"
        subprocess.run([sys.executable, corpus / "tools/check_xml.py", plan], check=True)
        sketch = json.loads(path.read_text())
        for gpu in ET.parse(plan).getroot():
            for peer in {int(block.get("send")) for block in gpu} - {-1}:
                assert is_allowed(sketch, gpus, int(gpu.get("id")), peer), path.name
