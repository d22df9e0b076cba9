"""Times the compilation of a ring all-reduce, from the start of Python to proved XML.

    PYTHONPATH=build/python python bench/lang.py [--peer PYTHON] [--ranks 32 64 128]

PYTHON is an interpreter that has msccl-tools. It runs the same program with other imports.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import measure

OUR_IMPORTS = "from rankcast.lang import *\n"
PEER_IMPORTS = """\
from msccl.language import *
from msccl.language.collectives import AllReduce
from msccl.topologies import *
"""
RING = """\
import sys
n = int(sys.argv[1])
seats = dict(sendtb=0, recvtb=0, ch=0)
manual = ThreadblockPolicy.manual
with MSCCLProgram("ring", fully_connected(n), AllReduce(n, n, True), 1, threadblock_policy=manual):
    for hop in range(2 * n - 2):
        for piece in range(n):
            here = chunk((piece + hop) % n, Buffer.input, piece)
            there = (piece + hop + 1) % n
            if hop < n - 1:
                chunk(there, Buffer.input, piece).reduce(here, **seats)
            else:
                here.copy(there, Buffer.input, piece, **seats)
    XML()
    assert Check()
"""


def cpu_seconds(python: str, imports: str, ranks: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "ring.py"
        program.write_text(imports + RING)
        measured = measure([python, str(program), str(ranks)], Path.cwd(), cpu_limit=3600)
    if measured.failure:
        sys.exit(f"{python} failed on {ranks} ranks: {measured.failure}")
    return measured.cpu_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--ranks", type=int, nargs="+", default=[32, 64, 128])
    arguments = parser.parse_args()
    print("| Ranks | Rankcast, CPU s | msccl-tools, CPU s | Ratio |\n|---|---|---|---|")
    for ranks in arguments.ranks:
        ours = cpu_seconds(sys.executable, OUR_IMPORTS, ranks)
        theirs = cpu_seconds(arguments.peer, PEER_IMPORTS, ranks) if arguments.peer else None
        comparison = f"{theirs:.1f} | {theirs / ours:.0f}" if theirs else "|"
        print(f"| {ranks} | {ours:.2f} | {comparison} |", flush=True)


if __name__ == "__main__":
    main()
