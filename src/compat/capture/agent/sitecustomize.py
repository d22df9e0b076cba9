"""Python imports this as it starts, since `rankcast capture` puts its folder first on the path."""

import importlib.machinery
import importlib.util
import os
import sys

import rankcast_capture


def run_the_hidden_one() -> None:
    """The user's environment may have a module of this name too."""
    here = os.path.dirname(os.path.abspath(__file__))
    others = [folder for folder in sys.path if os.path.abspath(folder) != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


rankcast_capture.await_torch()
run_the_hidden_one()
