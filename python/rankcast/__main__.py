"""`python -m rankcast` is the `rankcast` command."""

from rankcast_command import main

main()
