"""Results, whose attributes are the keys of the JSON that the program writes."""

from __future__ import annotations

import html
import json
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import pandas


class Record(dict[str, Any]):
    """A JSON object whose keys are also attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no {name!r} here; there is {', '.join(self)}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


def to_frame(rows: Iterable[Mapping[str, Any]]) -> pandas.DataFrame:
    try:
        import pandas
    except ImportError as error:
        raise ImportError("to_pandas() needs pandas: pip install pandas") from error
    return pandas.DataFrame([dict(row) for row in rows])


def framed(page: str) -> str:
    """A whole HTML page as a notebook's output, apart from the notebook's styles and scripts."""
    style = "width: 100%; height: 900px; border: 0"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


class NativeResult(Protocol):
    def json(self) -> str: ...
    def summary(self) -> str: ...


class Result:
    """Prints as the program's summary, and shows as its report in a notebook."""

    warnings: list[str]

    def __init__(self, native: NativeResult, report: Callable[[], str] | None = None) -> None:
        self.native: Any = native
        self._summary = native.summary()
        self._report = report
        vars(self).update(self._first_keys())

    @cached_property
    def _json(self) -> str:
        text: str = self.native.json()
        return text

    def _first_keys(self) -> Record:
        keys: Record = json.loads(self._json, object_hook=Record)
        return keys

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def to_json(self) -> str:
        return self._json

    def to_dict(self) -> dict[str, Any]:
        document: dict[str, Any] = json.loads(self._json)
        return document

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key) if hasattr(type(self), key) else vars(self)[key]

    def __repr__(self) -> str:
        return self._summary.rstrip("\n")

    def __getstate__(self) -> dict[str, Any]:
        return {"_json": self._json, **vars(self), "native": None, "_report": None}

    def _repr_html_(self) -> str:
        if self._report is None:
            return f"<pre>{html.escape(self._summary)}</pre>"
        return framed(self._report())


class RunResult(Result):
    """What `run` returns. Each of `ranks` has rank, finish_ns, compute_ns, exposed_comm_ns, ..."""

    finish_ns: float
    slowest_rank: int
    plans: list[Record]
    jobs: list[Record]  # Only of a jobs file, or a list of jobs.

    def _first_keys(self) -> Record:
        """The two lists that grow with the ranks take longer to read than a folded run takes."""
        keys: Record = json.loads(self.native.brief_json(), object_hook=Record)
        return Record({key: keys[key] for key in keys if key not in ("ranks", "collectives")})

    @cached_property
    def _all_keys(self) -> Any:
        return json.loads(self._json, object_hook=Record)

    @cached_property
    def ranks(self) -> list[Record]:
        return list(self._all_keys.ranks)

    @cached_property
    def collectives(self) -> list[Record]:
        return list(self._all_keys.collectives)

    def to_pandas(self) -> pandas.DataFrame:
        """One row for each rank."""
        return to_frame(self.ranks)


class BenchResult(Result):
    """What `bench` returns. Each of `rows` has bytes, time_us, algbw_gb_s, busbw_gb_s, ..."""

    rows: list[Record]

    def to_pandas(self) -> pandas.DataFrame:
        """One row for each size and candidate."""
        return to_frame(self.rows)
