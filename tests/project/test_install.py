"""The installed program and library work away from the checkout."""

import subprocess
from pathlib import Path

from support.workloads import compute, write_workload

ROOT = Path(__file__).resolve().parents[2]
SKETCH_PROJECT = """cmake_minimum_required(VERSION 3.22)
project(sketch CXX)
find_package(rankcast REQUIRED)
add_executable(sketch main.cpp)
target_link_libraries(sketch PRIVATE rankcast::rankcast)
"""
SKETCH_PROGRAM = """#include <rankcast/synthesis.h>
int main() {
  rankcast::SynthesisOptions options;
  options.cluster = "mesh:3x2";
  options.method = "sketch";
  rankcast::synthesize("all_gather", options);
}
"""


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
    stand_in = prefix / "bin/AstraSim_Analytical_Congestion_Aware"
    assert "--workload-configuration" in shell(stand_in, "--help")
    (tmp_path / "sketch").mkdir()
    (tmp_path / "sketch/CMakeLists.txt").write_text(SKETCH_PROJECT)
    (tmp_path / "sketch/main.cpp").write_text(SKETCH_PROGRAM)
    shell("cmake", "-S", "sketch", "-B", "sketch/build", f"-DCMAKE_PREFIX_PATH={prefix}")
    shell("cmake", "--build", "sketch/build")
    synth = ["plan", "synth", "all_gather", "--cluster", "mesh:3x2", "--method", "sketch"]
    commands = [["sketch/build/sketch"], [prefix / "bin/rankcast", *synth]]
    for command in commands:
        shell(*command)
    # They used the installed plug-in, since they fail without it.
    (prefix / "lib/rankcast/solver/librankcast_cbc.so").unlink()
    for command in commands:
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode != 0
        assert "the solver of sketches cannot be loaded" in done.stderr
    flags = shell(prefix / "bin/rankcast", "config", "--cflags", "--libs").split()
    shell("cc", example.parent / "nccl/all_gather.c", "-o", "all_gather", *flags)
    assert "sum 10" in shell(prefix / "bin/rankcast", "exec", "--", "./all_gather")
