"""Workloads and clusters that are loaded once and used in many runs."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import _core
from ._options import native_options, takes_options
from ._stamps import stamps_of
from .errors import warn
from .results import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import WorkloadKeywords

PathLike = str | os.PathLike[str]
ProgressCallback = Callable[[float, str], object]
Handle = TypeVar("Handle")
RankedHandle = TypeVar("RankedHandle", _core.WorkloadHandle, _core.PlanHandle)
Loaded = TypeVar("Loaded", bound="Input[Any]")


def bytes_of(size: int | str | None, name: str) -> int | None:
    """Reads 4096, 1e6, "64K" or "1GiB"."""
    return None if size is None else _core.parse_size(str(size), name)


class Input(Generic[Handle]):
    """A native handle with the recipe that made it. Only the recipe is pickled."""

    name: str

    def _load(
        self, recipe: Callable[[], Handle], handle: Handle | None = None, origin: object = None
    ) -> None:
        self._recipe = recipe
        self._handle: Handle | None = recipe() if handle is None else handle
        self._origin = hashlib.sha256(json.dumps(origin).encode()).hexdigest()

    @classmethod
    def from_recipe(
        cls: type[Loaded], recipe: Callable[[], Any], handle: Any = None, origin: object = None
    ) -> Loaded:
        """`recipe` returns the native handle, and can be pickled. It is skipped given `handle`.

        `origin` is a JSON value with whatever else decided that handle.
        """
        made = cls.__new__(cls)
        made._load(recipe, handle, origin)
        made.name = made.handle.name
        return made

    def recipe(self) -> Callable[[], Handle]:
        return self._recipe

    def origin(self) -> str:
        """Tells apart what one recipe made at different times, as from a file that was edited."""
        return self._origin

    @property
    def handle(self) -> Handle:
        if self._handle is None:
            self._handle = self._recipe()
        return self._handle

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_handle": None}


class RankedInput(Input[RankedHandle]):
    """A workload or a plan."""

    @property
    def ranks(self) -> int:
        return self.handle.ranks

    @property
    def warnings(self) -> list[str]:
        return self.handle.warnings


def _load_workload(path: str, **options: object) -> _core.WorkloadHandle:
    return _core.load_workload(path, native_options(_core.WorkloadOptions, **options))


class Workload(RankedInput[_core.WorkloadHandle]):
    """A trace in any format that the program reads. The options are its flags of the same name."""

    @takes_options(_core.WorkloadOptions)
    def __init__(self, path: PathLike, **options: Unpack[WorkloadKeywords]) -> None:
        files = stamps_of("workload", [path]) | stamps_of("file", [options.get("groups")])
        self._load(partial(_load_workload, os.fspath(path), **options), origin=files)
        self.name = self.handle.name

    def save(self, path: PathLike) -> None:
        """Writes one .json file, or for OUT.et a Chakra file OUT.N.et for each rank."""
        warn(_core.save_workload(self.handle, os.fspath(path)))

    def __repr__(self) -> str:
        return f"<Workload {self.name!r} on {self.ranks} ranks>"


def _open_cluster(spec: str) -> _core.ClusterHandle:
    return _core.ClusterHandle(spec)


def json_value(value: object) -> object:
    """What json.dumps should write for NumPy's values, paths and other iterables."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Iterable) else str(value)


def _option_text(value: object) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Iterable) and not isinstance(value, str):
        return "x".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


class Cluster(Input[_core.ClusterHandle]):
    """A preset, a shape or a file with its options, or a dict with the keys of the YAML format.

    Cluster("dgx-a100", nodes=4, nics=4)
    Cluster("torus:4x4", bandwidth="100GB/s")
    Cluster({"base": "dgx-h100", "overrides": [{"ranks": 5, "speed": 0.8}]})
    """

    def __init__(self, spec: PathLike | Mapping[str, Any] = "dgx-h100", **options: object) -> None:
        if isinstance(spec, Mapping):
            description = {"name": "custom", **spec, **options}
            self.name = str(description["name"])
            self.spec = json.dumps(description, default=json_value, ensure_ascii=False)
        else:
            head = os.fspath(spec)
            tail = ",".join(f"{key}={_option_text(value)}" for key, value in options.items())
            self.name = self.spec = f"{head}{',' if ':' in head else ':'}{tail}" if tail else head
        self._load(partial(_open_cluster, self.spec), origin=stamps_of("cluster", [self.spec]))

    def describe(self, ranks: int = 0) -> Result:
        """Its devices, links and some routes, once a preset has grown to hold `ranks`."""
        return Result(_core.describe_cluster(self.spec, ranks))

    def __repr__(self) -> str:
        return f"<Cluster {self.name!r}>"


ClusterLike = Cluster | PathLike | Mapping[str, Any]


def as_cluster(cluster: ClusterLike) -> Cluster:
    return cluster if isinstance(cluster, Cluster) else Cluster(cluster)
