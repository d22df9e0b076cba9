"""Fixtures for the tests that run the program as a user does."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


class Program:
    """Runs `rankcast` in a scratch folder."""

    def __init__(self, folder):
        self.folder = folder
        self.path = Path(os.environ.get("RANKCAST_BIN", ROOT / "build/bin/rankcast")).resolve()

    def __call__(self, *arguments, status=0):
        """Checks the exit status, unless `status` is None."""
        command = [self.path, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=600)
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json", "-").stdout)


@pytest.fixture
def rankcast(tmp_path):
    return Program(tmp_path)


@pytest.fixture(scope="session")
def corpus():
    folder = os.environ.get("RANKCAST_CORPUS")
    if not folder:
        pytest.skip("RANKCAST_CORPUS is not set")
    return Path(folder).resolve()
