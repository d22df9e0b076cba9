"""The known clusters, and fitting one to measurements."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from . import _core
from ._options import native_options, takes_options
from .errors import warn
from .inputs import ClusterLike, PathLike, ProgressCallback, as_cluster
from .results import Record, Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import CalibrateKeywords


class CalibrateResult(Result):
    """What `calibrate` returns. `yaml` is the fitted cluster's file."""

    error_before: float
    error_after: float
    parameters: list[Record]
    rows: list[Record]
    yaml: str


def list_clusters() -> Result:
    """The `presets` and `shapes` that name a cluster."""
    return Result(_core.list_clusters())


@takes_options(_core.CalibrateOptions)
def calibrate(
    measurements: PathLike | Iterable[PathLike],
    cluster: ClusterLike = "dgx-h100",
    *,
    progress: ProgressCallback | None = None,
    **options: Unpack[CalibrateKeywords],
) -> CalibrateResult:
    """Fits a cluster to the output of nccl-tests, or to tables of times."""
    files = [measurements] if isinstance(measurements, str | os.PathLike) else measurements
    values = native_options(_core.CalibrateOptions, cluster=as_cluster(cluster), **options)
    native = _core.calibrate([os.fspath(file) for file in files], values, progress)
    result = CalibrateResult(native)
    result.yaml = native.yaml
    warn(result.warnings)
    return result
