"""The installed program and library work away from the checkout."""

import subprocess
from pathlib import Path

from support.workloads import compute, write_workload

ROOT = Path(__file__).resolve().parents[2]


def test_a_program_builds_against_the_installed_library(tmp_path):
    def shell(*words):
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    shell("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    example = prefix / "share/doc/rankcast/examples/cpp"
    shell("cmake", "-S", example, "-B", "example", f"-DCMAKE_PREFIX_PATH={prefix}")
    shell("cmake", "--build", "example")
    step = write_workload(tmp_path, 2, [compute(0, 1500)])
    assert shell("example/compare_clusters", step, "ring:2") == "ring:2: 1500.000 ns\n"
    assert "1.5 us" in shell(prefix / "bin/rankcast", "run", step)
    flags = shell(prefix / "bin/rankcast", "config", "--cflags", "--libs").split()
    shell("cc", example.parent / "nccl/all_gather.c", "-o", "all_gather", *flags)
    assert "sum 10" in shell(prefix / "bin/rankcast", "exec", "--", "./all_gather")
