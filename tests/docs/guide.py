"""Runs a page of the manual as its reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GUIDES = sorted([*ROOT.glob("docs/tutorial.md"), *ROOT.glob("docs/guides/*.md")])
BLOCK = re.compile(r'^```(\w*)(?: title="(.*?)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)


def needs_torch(page):
    return "import torch" in page.read_text() or "rankcast capture " in page.read_text()


def follow(page, program, folder, python=sys.executable):
    """Saves each block that has a title and runs each `sh` block. Returns all that they print,
    which must hold the lines of each `text` block."""
    (folder / "examples").symlink_to(ROOT / "examples")
    path = [program.parent, Path(python).parent, os.environ["PATH"]]
    environment = {
        **os.environ,
        "PATH": os.pathsep.join(map(str, path)),
        "PYTHONPATH": str(ROOT / "build/python"),
    }
    printed = ""
    for language, title, text in BLOCK.findall(page.read_text()):
        if title:
            (folder / title).parent.mkdir(parents=True, exist_ok=True)
            (folder / title).write_text(text)
        elif language == "sh":
            done = subprocess.run(
                ["bash", "-euo", "pipefail", "-c", text],
                cwd=folder,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=600,
            )
            assert done.returncode == 0, text + done.stdout
            printed += done.stdout
        elif language == "text":
            shown = [line for line in text.splitlines() if line != "..."]
            assert all(line in printed for line in shown), text + printed
    return printed
