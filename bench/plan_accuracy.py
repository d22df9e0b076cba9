"""Scores forecasts of custom plans, and of their speed-up over the library. Used by accuracy.py."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from plan_data import AZURE, EFA, MI300X, SENDS, VLLM, PlanRow

Forecasts = Mapping[PlanRow, float]

TIME_GOALS: dict[str, tuple[float, Callable[[PlanRow], bool]]] = {
    "Two-sided plans on one H100 node": (0.12, lambda row: row.table == AZURE and row.is_custom),
    "Two-sided plans on one MI300X node": (0.12, lambda row: row.table == MI300X and row.is_custom),
    "Two-sided plans across H100 nodes on EFA": (0.18, lambda row: row.table == EFA),
    "One-sided plans on A100, H100 and B200": (0.10, lambda row: row.table == VLLM),
    "NCCL's sendrecv on H100": (
        0.12,
        lambda row: row.table == SENDS and row.collective == "sendrecv",
    ),
}
# Real times that lie closer than this are a draw.
LEAST_WIN = 1.05


@dataclass(frozen=True)
class SpeedUp:
    row: PlanRow
    measured: float
    forecast: float


def speed_ups(forecasts: Forecasts) -> list[SpeedUp]:
    def case(row: PlanRow) -> tuple[str, str, int]:
        return row.table, row.collective, row.size

    library = {case(row): row for row in forecasts if row.plan == "auto"}
    return [
        SpeedUp(row, own.time_us / row.time_us, forecasts[own] / forecast)
        for row, forecast in forecasts.items()
        if row.is_custom and (own := library.get(case(row)))
    ]


def percent(values: Iterable[float]) -> str:
    known = list(values)
    return f"{fmean(known):.1%} ({len(known)})" if known else ""


@dataclass(frozen=True)
class Measure:
    """The mean of its values should not pass the goal."""

    name: str
    goal: float
    values: list[tuple[PlanRow, float]]

    def values_of(self, *, fitted: bool) -> list[float]:
        return [value for row, value in self.values if row.enters_fit == fitted]


def plan_measures(forecasts: Forecasts) -> list[Measure]:
    errors = [(row, abs(us / row.time_us - 1)) for row, us in forecasts.items()]
    ratios = speed_ups(forecasts)
    ratio_errors = [(one.row, abs(one.forecast / one.measured - 1)) for one in ratios]
    wins = [
        (one.row, float(one.measured < 1))
        for one in ratios
        if one.forecast > 1 and max(one.measured, 1 / one.measured) > LEAST_WIN
    ]
    return [
        *(
            Measure(name, goal, [(row, error) for row, error in errors if covers(row)])
            for name, (goal, covers) in TIME_GOALS.items()
        ),
        Measure("Speed-up over the library", 0.20, ratio_errors),
        Measure("Forecast wins that are false", 0.05, wins),
    ]


def plan_goal_rows(forecasts: Forecasts) -> list[list[str]]:
    """Each has a name, a goal, and the figures of held-out and of fitted rows."""
    return [
        [one.name, f"{one.goal:.0%}", *(percent(one.values_of(fitted=f)) for f in (False, True))]
        for one in plan_measures(forecasts)
    ]


def plot_speed_ups(forecasts: Forecasts, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.5, 6), layout="constrained")
    axes = figure.subplots()
    ratios = speed_ups(forecasts)
    for table, name, colour in ((MI300X, "MI300X", "C0"), (AZURE, "H100", "C1")):
        for fitted, role, marker in ((True, "fitted", "+"), (False, "held out", "o")):
            own = [one for one in ratios if (one.row.table, one.row.enters_fit) == (table, fitted)]
            points = [one.measured for one in own], [one.forecast for one in own]
            axes.scatter(*points, s=16, alpha=0.6, c=colour, marker=marker, label=f"{name}, {role}")
    ticks = [0.01, 0.03, 0.1, 0.3, 1, 3]
    axes.plot([0.004, 5], [0.004, 5], color="0.5", linewidth=0.8, zorder=0)
    axes.fill_between([0.004, 1], 1, 5, color="0.92", zorder=0)
    axes.text(0.1, 2, "False wins", color="0.4")
    axes.set(xscale="log", yscale="log", xlim=(0.004, 5), ylim=(0.004, 5))
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_xlabel("Measured speed-up of a plan over the library")
    axes.set_ylabel("Forecast speed-up")
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=100)
