"""Hands the `rankcast` command over to the program inside the package.

It stands apart from that package, since importing it would take longer than most commands do.
"""

import os
import signal
import sys


def main() -> None:
    packages = os.path.dirname(os.path.dirname(__file__))
    program = os.path.join(packages, "rankcast", "bin", "rankcast")
    # Python ignores SIGPIPE, which the program would inherit.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # The name under which it was started tells the program whether to stand in for ASTRA-sim.
    os.execv(program, sys.argv)
