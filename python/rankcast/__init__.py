"""Forecasts how a distributed machine-learning job will run on a cluster."""

from . import _core
from .builders import ClusterBuilder, WorkloadBuilder
from .capturing import CaptureResult, capture
from .errors import Error, RankcastWarning, UnusableInputError, WrongInputError
from .generator import transformer
from .inputs import Cluster, Workload
from .plans import Plan, check_plan
from .results import BenchResult, Record, Result, RunResult
from .simulation import bench, diff, run
from .sweeps import SweepResult, sweep
from .synthesis import SynthesisResult, synthesize

__version__ = _core.version()

__all__ = [
    "BenchResult",
    "CaptureResult",
    "Cluster",
    "ClusterBuilder",
    "Error",
    "Plan",
    "RankcastWarning",
    "Record",
    "Result",
    "RunResult",
    "SweepResult",
    "SynthesisResult",
    "UnusableInputError",
    "Workload",
    "WorkloadBuilder",
    "WrongInputError",
    "bench",
    "capture",
    "check_plan",
    "diff",
    "run",
    "sweep",
    "synthesize",
    "transformer",
]
