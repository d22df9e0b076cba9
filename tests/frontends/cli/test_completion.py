"""What bash offers once it has read the completion script."""

import shlex
import subprocess

import pytest


def offered(rankcast, line):
    words = [str(rankcast.path), *line.split(" ")]
    script = f"""{rankcast("completion", "bash").stdout}
COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}
_rankcast "${{COMP_WORDS[0]}}"; echo "${{COMPREPLY[@]}}" """
    return subprocess.check_output(["bash", "-c", script], text=True).split()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("pl", ["plan"]),
        ("plan sy", ["synth"]),
        ("run step.json --clu", ["--cluster"]),
        ("run step.json --cluster dgx-a", ["dgx-a100"]),
        ("gen transformer --model llama3-40", ["llama3-405b"]),
        ("run st", []),
        ("exec -- ./program --", []),
    ],
)
def test_bash_completes(rankcast, line, words):
    assert offered(rankcast, line) == words


def test_an_unknown_shell_is_refused(rankcast):
    assert "did you mean 'zsh'" in rankcast("completion", "csh", status=2).stderr
