"""Modules include only what they declare, and the areas of `src/` depend one way."""

import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "src"
# An area may use itself and those before it.
AREAS = ["base", "cluster", "workload", "plan", "engine", "results", "compat", "api", "frontends"]


def declared_uses(lists):
    calls = re.findall(r"\bUSES\s(.*?)(?:LIBRARIES|\))", lists.read_text(), re.DOTALL)
    return {name for names in calls for name in names.split()}


USES = {
    str(lists.parent.relative_to(SOURCE)): declared_uses(lists)
    for lists in SOURCE.rglob("CMakeLists.txt")
}


def includes_of(folder):
    for file in [*folder.rglob("*.h"), *folder.rglob("*.cpp")]:
        for header in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
            yield file.relative_to(folder), header


def module_of(path):
    return next((str(folder) for folder in Path(path).parents if str(folder) in USES), None)


def area_of(module):
    return AREAS.index(module.split("/")[0])


def test_modules_include_only_what_they_declare():
    assert len(USES) > len(AREAS)
    undeclared = [
        f"{file} includes {header}"
        for file, header in includes_of(SOURCE)
        if module_of(header) not in {None, module_of(file), *USES[module_of(file)]}
    ]
    assert undeclared == []


def test_dependencies_point_one_way():
    TopologicalSorter(USES).prepare()
    pairs = [(module, used) for module, uses in USES.items() for used in uses]
    assert [(module, used) for module, used in pairs if area_of(used) > area_of(module)] == []


def test_no_folder_is_crowded():
    sources = Counter(file.parent for file in SOURCE.rglob("*.cpp"))
    assert [folder for folder, count in sources.items() if count > 20] == []


def test_the_reference_engine_shares_no_machinery_with_the_fast_one():
    assert {used for used in USES["engine/reference"] if used.startswith("engine")} == {
        "engine/contract"
    }


def test_public_headers_include_no_internal_ones():
    headers = {header for _, header in includes_of(ROOT / "include")}
    assert headers
    assert [header for header in headers if not header.startswith("rankcast/")] == []


def test_every_area_has_a_readme():
    assert sorted(page.parent.name for page in SOURCE.glob("*/README.md")) == sorted(AREAS)
