"""Modules include only what they declare, and their dependencies point one way."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "src"
FRONT_ENDS = {"cli", "python", "nccl"}
# A module may use its own layer and earlier ones. Modules that are not named are in MIDDLE.
MIDDLE = 4
LAYERS = {
    "base": 0,
    "io": 1,
    **dict.fromkeys(["workload", "plan", "cluster", "event", "fairshare"], 2),
    **dict.fromkeys(["record", "model"], 3),
    **dict.fromkeys(["engine", "live", "reference", "folding", "calibration"], 5),
    "simulation": 6,
    **dict.fromkeys(FRONT_ENDS, 7),
}


def declared_uses(lists):
    found = re.search(r"\bUSES\s(.*?)(?:LIBRARIES|\))", lists.read_text(), re.DOTALL)
    return set(found[1].split()) if found else set()


LISTS = [*SOURCE.glob("*/CMakeLists.txt"), *SOURCE.glob("formats/*/CMakeLists.txt")]
FOLDERS = {lists.parent.name: lists.parent for lists in LISTS}
USES = {lists.parent.name: declared_uses(lists) for lists in LISTS}


def includes_of(folder):
    for file in [*folder.rglob("*.h"), *folder.rglob("*.cpp")]:
        for header in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
            yield file, header


def module_of(header):
    return header.removeprefix("formats/").split("/")[0]


def test_modules_include_only_what_they_declare():
    assert len(FOLDERS) > 10
    undeclared = [
        f"{file.relative_to(ROOT)} includes {header}"
        for name, folder in FOLDERS.items()
        for file, header in includes_of(folder)
        if module_of(header) in FOLDERS.keys() - USES[name] - {name}
    ]
    assert undeclared == []


def test_dependencies_point_one_way():
    TopologicalSorter(USES).prepare()
    upward = [
        (name, used)
        for name, uses in USES.items()
        for used in uses
        if LAYERS.get(used, MIDDLE) > LAYERS.get(name, MIDDLE)
    ]
    assert upward == []


def test_the_reference_engine_shares_no_machinery_with_the_fast_one():
    assert not USES.get("reference", set()) & {"engine", "network", "fairshare", "event"}


def test_public_headers_include_no_internal_ones():
    headers = {header for _, header in includes_of(ROOT / "include")}
    assert headers
    assert [header for header in headers if not header.startswith("rankcast/")] == []
