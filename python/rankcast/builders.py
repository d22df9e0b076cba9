"""Builders that write Rankcast's own JSON and YAML formats, so the usual readers check them."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from . import _core
from .errors import Error, UnusableInputError
from .inputs import Cluster, PathLike, Workload, bytes_of, json_value

Numbers = int | Iterable[int]
Devices = str | Iterable[str]


def _plain(value: Any) -> Any:
    """A copy in JSON's types, taken at once, since an iterator can be read only once."""
    return json.loads(json.dumps(value, default=json_value))


def _listed(given: Numbers | None) -> list[int] | None:
    if given is None:
        return None
    plain = _plain(given)
    items = plain if isinstance(plain, list) else [plain]
    for item in items:
        if not isinstance(item, int | float) or item % 1 != 0:
            problem = f"{item!r} is not a whole number"
            raise UnusableInputError(f"{problem}\n  fix: give ranks, groups and nodes by number")
    return [int(item) for item in items]


def _given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _plain(value) for key, value in fields.items() if value is not None}


def _read_document(text: str, name: str) -> _core.WorkloadHandle:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "built.json")
        path.write_text(text, encoding="utf-8")
        try:
            return _core.load_workload(str(path), _core.WorkloadOptions())
        except Error as error:
            raise type(error)(str(error).replace(str(path), name)) from None


class WorkloadBuilder:
    """Describes a step node by node.

    Each method that adds a node returns its id, for the `after` of later nodes. A node runs on
    every rank, unless its `ranks` or `groups` say otherwise. `fields` are further keys of the JSON
    format, such as Stream=1 or Priority=2.
    """

    def __init__(self, ranks: int, name: str = "workload") -> None:
        self._ranks = _plain(ranks)
        self._name = str(name)
        self._groups: list[dict[str, Any]] = []
        self._nodes: list[dict[str, Any]] = []

    def group(self, members: Iterable[int]) -> int:
        """Adds a communicator, and returns its id."""
        self._groups.append({"group_id": len(self._groups) + 1, "involvedNPUs": _listed(members)})
        return len(self._groups)

    def compute(
        self,
        time: str | None = None,
        *,
        flops: float | None = None,
        bytes: int | str | None = None,
        ranks: Numbers | None = None,
        after: Numbers = (),
        name: str = "compute",
        **fields: Any,
    ) -> int:
        """Takes `time`, such as "250us", or else a roofline time from `flops` and `bytes`."""
        own = {
            "ComputeTime": None if time is None else _core.parse_nanoseconds(str(time), "time"),
            "FLOPs": flops,
            "Bytes": bytes_of(bytes, "bytes"),
            "Ranks": _listed(ranks),
        }
        return self._add("Compute", name, after, own | fields)

    def collective(
        self,
        kind: str,
        size: int | str,
        *,
        groups: Numbers | None = None,
        after: Numbers = (),
        name: str | None = None,
        **fields: Any,
    ) -> int:
        """Runs once in each group. `size` is one member's input, so a shard for an all-gather."""
        own = {"comm_type": kind, "CommSize": bytes_of(size, "size"), "CommGroups": _listed(groups)}
        return self._add("Communication", name or kind, after, own | fields)

    def send(
        self, rank: int, to: int, size: int | str, *, after: Numbers = (), **fields: Any
    ) -> int:
        return self._add_message("Send", after, size, {"Ranks": [rank], "Peer": to} | fields)

    def receive(
        self, rank: int, source: int, size: int | str, *, after: Numbers = (), **fields: Any
    ) -> int:
        return self._add_message("Receive", after, size, {"Ranks": [rank], "Peer": source} | fields)

    def to_json(self) -> str:
        header = {"format": 1, "workload_name": self._name, "ngpus": self._ranks, "time_unit": "ns"}
        return json.dumps(header | {"communicators": self._groups, "workload_graph": self._nodes})

    def build(self) -> Workload:
        return Workload.from_recipe(partial(_read_document, self.to_json(), self._name))

    def _add_message(
        self, kind: str, after: Numbers, size: int | str, fields: dict[str, Any]
    ) -> int:
        return self._add(kind, kind.lower(), after, {"CommSize": bytes_of(size, "size")} | fields)

    def _add(self, kind: str, name: str, after: Numbers, fields: dict[str, Any]) -> int:
        node = {"ID": len(self._nodes), "Name": name, "NodeType": kind, "data_deps": _listed(after)}
        self._nodes.append(_given(node | fields))
        return len(self._nodes) - 1


class ClusterBuilder:
    """Describes a graph of devices, or changes to a `base` cluster.

    Devices are named as in the YAML format: "gpu0-3" is a range, and "*" matches any name.
    `fields` are further keys of that format.
    """

    def __init__(
        self, name: str = "custom", *, base: PathLike | None = None, **fields: Any
    ) -> None:
        self._description = _given({"format": 1, "name": name, "base": base} | fields)

    def gpus(self, count: int) -> list[str]:
        """Adds GPUs, which take the next ranks, and returns their names."""
        first = len(self._description.get("gpus", ()))
        return [self._append("gpus", f"gpu{first + index}") for index in range(count)]

    def switch(self, name: str, *, reduces: bool = False) -> str:
        self._append("switches", {"name": name, "reduces": reduces})
        return name

    def link(
        self, a: Devices, b: Devices, bandwidth: str, latency: str = "0", **fields: Any
    ) -> None:
        """Joins each of `a` to each of `b`, with `bandwidth` in each direction."""
        link = {"between": [a, b], "bandwidth": bandwidth, "latency": latency}
        self._append("links", link | fields)

    def scale_links(self, at: Devices, factor: float) -> None:
        """Multiplies the bandwidth of every link of these devices."""
        self._append("overrides", {"at": at, "scale": factor})

    def set_speed(self, ranks: Numbers, speed: float) -> None:
        """Divides the compute times of these ranks."""
        self._append("overrides", {"ranks": _listed(ranks), "speed": speed})

    def build(self) -> Cluster:
        cluster = Cluster(self._description)
        cluster.describe()
        return cluster

    def _append(self, key: str, item: Any) -> Any:
        self._description[key] = [*self._description.get(key, ()), _plain(item)]
        return item
