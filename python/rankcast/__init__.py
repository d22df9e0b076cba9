"""Forecasts how a distributed machine-learning job will run on a cluster."""

from . import _core
from .builders import ClusterBuilder, WorkloadBuilder
from .capturing import CaptureResult, capture
from .clusters import CalibrateResult, calibrate, list_clusters
from .errors import Error, RankcastWarning, UnusableInputError, WrongInputError
from .files import CheckResult, check, convert, timeline
from .generator import transformer
from .inputs import Cluster, Workload
from .jobs import Job
from .plans import Plan, check_plan
from .results import BenchResult, Record, Result, RunResult
from .searching import SearchResult, search
from .simulation import bench, diff, run
from .stand_ins import astra
from .stand_ins import exec as exec  # Not in __all__, so that `import *` keeps the built-in.
from .sweeps import SweepResult, sweep
from .synthesis import SynthesisResult, synthesize

__version__ = _core.version()

__all__ = [
    "BenchResult",
    "CalibrateResult",
    "CaptureResult",
    "CheckResult",
    "Cluster",
    "ClusterBuilder",
    "Error",
    "Job",
    "Plan",
    "RankcastWarning",
    "Record",
    "Result",
    "RunResult",
    "SearchResult",
    "SweepResult",
    "SynthesisResult",
    "UnusableInputError",
    "Workload",
    "WorkloadBuilder",
    "WrongInputError",
    "astra",
    "bench",
    "calibrate",
    "capture",
    "check",
    "check_plan",
    "convert",
    "diff",
    "list_clusters",
    "run",
    "search",
    "sweep",
    "synthesize",
    "timeline",
    "transformer",
]
