"""The manual's links lead somewhere, and the examples on its entry pages run."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def links_in(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", prose)
    return {(page.parent / target).resolve() for target in targets}


def code_in(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    assert [link for page in PAGES for link in links_in(page) if not link.exists()] == []
    assert set(PAGES[1:]) - links_in(PAGES[0]) == set()


def test_every_command_is_listed(rankcast):
    commands = re.findall(r"^  ([a-z]+)   ", rankcast("--help").stdout, re.MULTILINE)
    page = (ROOT / "docs/commands.md").read_text()
    assert "run" in commands
    assert [name for name in commands if f"`{name}" not in page] == []


@pytest.mark.parametrize("page", ["README.md", "docs/commands.md"])
def test_shell_examples_run(rankcast, tmp_path, page):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    commands = re.findall(r"^rankcast (.*)", code_in(page, "sh"), re.MULTILINE)
    assert commands
    for command in commands:
        rankcast(*shlex.split(command))


def test_python_examples_run(tmp_path):
    command = [sys.executable, "-c", code_in("docs/python.md", "python")]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "build/python")}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Step time" in done.stdout
