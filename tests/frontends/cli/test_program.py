"""What all commands have in common: help, flags, errors and exit codes."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]


def help_texts(rankcast, *path):
    text = rankcast(*path, "--help").stdout
    listed = re.search(r"\nCommands:\n(.*?)(\n\n|\Z)", text, re.DOTALL)
    if not listed:
        yield " ".join(path), text
    for name in re.findall(r"^  (\S+)", listed[1] if listed else "", re.MULTILINE):
        yield from help_texts(rankcast, *path, name)


def test_version_is_that_of_the_package(rankcast):
    version = re.search(r'^version = "(.+)"', (ROOT / "pyproject.toml").read_text(), re.MULTILINE)
    assert rankcast("--version").stdout == f"rankcast {version[1]}\n"


def test_every_command_has_help_with_an_example(rankcast):
    texts = dict(help_texts(rankcast))
    assert {"run", "bench"} <= texts.keys()
    assert [name for name, text in texts.items() if f"\n  rankcast {name}" not in text] == []
    assert rankcast("help", "run").stdout == texts["run"]


def test_no_command_shows_help_and_fails(rankcast):
    assert "Commands:" in rankcast(status=2).stderr


@pytest.mark.parametrize(
    "words, message",
    [
        ("rnu", "did you mean 'run'?"),
        ("run", "WORKLOAD is missing"),
        ("run w --clustr ring:4", "did you mean '--cluster'?"),
        ("run w --netwrok-model=flow", "did you mean '--network-model'?"),
        ("run w extra", "unexpected argument 'extra'"),
        ("run w --cluster", "--cluster: its value is missing"),
        ("run w --json --replay", "--json: its value is missing"),
        ("run w --cluster a --cluster b", "both 'a' and 'b'"),
        ("run w --compute-scale fast", "--compute-scale: 'fast' is not a number"),
        ("run w --compute-scale -1", "--compute-scale: '-1' is out of range"),
        ("run w --ranks 0", "--ranks: '0' is out of range"),
        ("run w --json no/such.json", "no/such.json: cannot write"),
        ("bench all_reduce --network-model flo", "did you mean 'flow'?"),
        ("bench all_redce", "did you mean 'all_reduce'?"),
        ("bench all_reduce -b 1Q", "'1Q' has no known unit"),
        ("bench all_reduce -b 2M -e 1M", "no size lies"),
        ("bench all_reduce -b 1 -e 1G -f 1", "does not raise the size"),
        ("bench broadcast --ranks 4 --root 4", "no rank 4"),
    ],
)
def test_unusable_flags_exit_with_2_and_a_remedy(rankcast, words, message):
    done = rankcast(*words.split(), status=2)
    assert message in done.stderr
    assert "fix: " in done.stderr
    assert done.stdout == ""


def test_an_empty_value_after_an_equals_sign_takes_no_other_word(rankcast):
    flags = ("--system=", "--cluster=switch:2", "-b", "1K")
    assert rankcast.json("bench", "all_reduce", *flags)["rows"][0]["ranks"] == 2
