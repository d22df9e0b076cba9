"""The `rankcast` command: it hands over to the program that is installed with the package."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "bin", "rankcast")
    # Python ignores SIGPIPE, which the program would inherit.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
