"""Scores the presets against published collective and training-step times.

python bench/accuracy.py CORPUS [--plot docs/accuracy.png] [--plot-speed-ups docs/speed-ups.png]
python bench/accuracy.py CORPUS --fit dgx-h100
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import TypeVar

from collective_data import CLUSTER_OF_SYSTEM, GIB, MIB, Row, read_rows
from plan_accuracy import plan_goal_rows, plot_speed_ups
from plan_data import PlanRow, read_plan_rows
from step_data import read_steps
from steps import DEFAULT_PROGRAM, score_steps, step_table

GOALS: dict[str, tuple[float, Callable[[Row], bool]]] = {
    "One node, from 64 MiB": (0.05, lambda row: row.nodes == 1 and row.size >= 64 * MIB),
    "One H100 node, below 64 MiB": (
        0.15,
        lambda row: row.system == "h100x8" and row.size < 64 * MIB,
    ),
    "Several nodes on InfiniBand, from 1 GiB": (
        0.10,
        lambda row: "-ib" in row.system and row.size >= GIB,
    ),
    "Several nodes on InfiniBand, below 1 GiB": (
        0.30,
        lambda row: "-ib" in row.system and row.size < GIB,
    ),
}
SIZE_BANDS = {
    "To 64 KiB": range(1, 96 << 10),
    "128 KiB to 32 MiB": range(96 << 10, 64 * MIB),
    "64 to 512 MiB": range(64 * MIB, GIB),
    "From 1 GiB": range(GIB, 1 << 60),
}
# These presets take another's figures, or only its node's.
FITTED_WITH = {"dgx-h100": {"dgx-h200"}}
WITHOUT_OWN_NODE = {"aws-p4d", "aws-p5"}
# The figures that a preset's tables do not determine, and that its file marks as assumed.
USUALLY_KEPT = ["ll.proxy", "simple.proxy", "nvls.mixed_efficiency"]
KEPT_FIGURES = {
    "aws-p4d": [],
    "aws-p5": [],
    "dgx-h100": [*USUALLY_KEPT, "ll.network_hop", "ll128.network_hop", "ll128.proxy"],
    "dgx-b200": [*USUALLY_KEPT, "ll128.slice"],
    "gb200-nvl72": [
        *USUALLY_KEPT,
        *("ll128.slice", "simple.network_hop", "nvls.startup"),
        *("one_sided.fence", "one_sided.connection_setup"),
    ],
}
KEPT_LINKS = {"aws-p5": "network", "dgx-a100": "network", "dgx-h100": "node"}


@dataclass(frozen=True)
class RowScore:
    row: Row
    error: float


AnyRow = TypeVar("AnyRow", Row, PlanRow)


def calibrate(program: Path, rows: Iterable[Row | PlanRow], *flags: str) -> str:
    lines = [f"{r.plan},{r.collective},{r.ranks},{r.nodes},{r.size},{r.time_us}\n" for r in rows]
    with tempfile.TemporaryDirectory() as folder:
        table = "plan,collective,ranks,nodes,bytes,time_us\n" + "".join(lines)
        Path(folder, "table.csv").write_text(table)
        command = [str(program), "calibrate", "table.csv", *flags]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return done.stdout


def forecast_rows(program: Path, rows: Sequence[AnyRow]) -> dict[AnyRow, float]:
    """In microseconds, with one process for each cluster."""
    forecasts = {}
    for cluster in dict.fromkeys(row.cluster for row in rows):
        own = [row for row in rows if row.cluster == cluster]
        scored = calibrate(program, own, "--cluster", cluster, "--score", "--json", "-")
        times = {
            tuple(entry[key] for key in ("plan", "collective", "ranks", "nodes", "bytes")): entry
            for entry in json.loads(scored)["rows"]
        }
        for row in own:
            key = (row.plan, row.collective, row.ranks, row.nodes, row.size)
            forecasts[row] = float(times[key]["before_us"])
    return forecasts


def score_rows(program: Path, rows: Sequence[Row]) -> list[RowScore]:
    forecasts = forecast_rows(program, rows)
    return [RowScore(row, forecasts[row] / row.time_us - 1) for row in rows]


def fit_rows(
    rows: Sequence[Row], plan_rows: Sequence[PlanRow], presets: set[str]
) -> list[Row | PlanRow]:
    """Repeated runs count as their median, and slow plans only until their slope shows."""
    runs: dict[tuple[str, str, int, int, int], list[Row | PlanRow]] = {}
    every: list[Row | PlanRow] = [*rows, *plan_rows]
    for row in every:
        is_slow = row.plan.endswith("ll.xml.gz") and row.size > 2 * MIB
        if row.preset in presets and row.enters_fit and not is_slow:
            key = (row.plan, row.collective, row.ranks, row.nodes, row.size)
            runs.setdefault(key, []).append(row)
    return [sorted(same, key=lambda row: row.time_us)[len(same) // 2] for same in runs.values()]


def mean_error(scores: Iterable[RowScore]) -> str:
    errors = [abs(score.error) for score in scores]
    return f"{fmean(errors):.1%} ({len(errors)})" if errors else ""


def markdown(header: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    return "\n".join(
        "| " + " | ".join(cells) + " |" for cells in [header, ["---"] * len(header), *body]
    )


def goal_table(scores: Sequence[RowScore]) -> str:
    body = [
        [name, f"{limit:.0%}"]
        + [
            mean_error(s for s in scores if covers(s.row) and s.row.held_out == held_out)
            for held_out in (True, False)
        ]
        for name, (limit, covers) in GOALS.items()
    ]
    return markdown(["Measurement", "Goal", "Held out", "Fitting publishers"], body)


def system_table(scores: Sequence[RowScore]) -> str:
    tables: dict[tuple[bool, str, str, str], list[RowScore]] = {}
    for score in scores:
        row = score.row
        tables.setdefault((not row.held_out, row.system, row.publisher, row.preset), []).append(
            score
        )
    body = [
        [system, publisher, f"`{cluster}`", "fit" if fitting else "held out"]
        + [mean_error(s for s in own if s.row.size in band) for band in SIZE_BANDS.values()]
        for (fitting, system, publisher, cluster), own in sorted(tables.items())
    ]
    return markdown(["System", "Publisher", "Preset", "Role", *SIZE_BANDS], body)


def plot(scores: Sequence[RowScore], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 7), layout="constrained")
    panels = figure.subplots(2, 2, sharex=True, sharey=True)
    for held_out, pair in zip((True, False), panels, strict=True):
        for one_node, axes in zip((True, False), pair, strict=True):
            own = [s for s in scores if (s.row.held_out, s.row.nodes == 1) == (held_out, one_node)]
            for number, name in enumerate(sorted({(s.row.system, s.row.publisher) for s in own})):
                points = [s for s in own if (s.row.system, s.row.publisher) == name]
                sizes, errors = [s.row.size for s in points], [100 * s.error for s in points]
                axes.scatter(
                    sizes, errors, s=12, alpha=0.7, marker="o^"[number // 10], label=", ".join(name)
                )
            axes.axhspan(-10, 10, color="0.9", zorder=0)
            axes.set_xscale("log", base=2)
            axes.set_xticks([1 << 10, 1 << 20, 1 << 30], ["1 KiB", "1 MiB", "1 GiB"])
            role = "held out" if held_out else "fitting publishers"
            axes.set_title(f"{'One node' if one_node else 'Several nodes'}, {role}")
            axes.legend(fontsize=7, ncols=2, loc="upper right", frameon=False)
        pair[0].set_ylim(-100, 170)
        pair[0].set_ylabel("Forecast less measurement (%)")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "corpus", type=Path, help="the folder that holds data/measured and data/steps"
    )
    parser.add_argument("--rankcast", type=Path, default=DEFAULT_PROGRAM)
    parser.add_argument("--only", choices=("collectives", "plans", "steps"))
    parser.add_argument("--plot", type=Path, help="draw the collectives' errors into this image")
    parser.add_argument("--plot-speed-ups", type=Path, help="likewise the plans' speed-ups")
    parser.add_argument(
        "--fit", metavar="PRESET", help="print what a new fit would change in a preset"
    )
    arguments = parser.parse_args()
    program = arguments.rankcast.resolve()
    if not (arguments.corpus / "data/measured/index.tsv").is_file():
        parser.error(f"{arguments.corpus} has no data/measured/index.tsv")
    all_rows = read_rows(arguments.corpus / "data/measured")
    rows = [row for row in all_rows if row.system in CLUSTER_OF_SYSTEM]
    plan_rows = read_plan_rows(arguments.corpus)
    if arguments.fit:
        presets = {arguments.fit, *FITTED_WITH.get(arguments.fit, ())}
        flags = ["--keep-node"] if arguments.fit in WITHOUT_OWN_NODE else []
        flags += [f"--keep=library.{key}" for key in KEPT_FIGURES.get(arguments.fit, USUALLY_KEPT)]
        if arguments.fit in KEPT_LINKS:
            flags.append(f"--keep=links.{KEPT_LINKS[arguments.fit]}")
        own = fit_rows(rows, plan_rows, presets)
        print(calibrate(program, own, "--cluster", arguments.fit, *flags), end="")
        return
    if arguments.only in (None, "collectives"):
        scores = score_rows(program, rows)
        unscored = ", ".join(sorted({row.system for row in all_rows} - CLUSTER_OF_SYSTEM.keys()))
        print(
            goal_table(scores), system_table(scores), f"Without a preset: {unscored}\n", sep="\n\n"
        )
        if arguments.plot:
            plot(scores, arguments.plot)
    if arguments.only in (None, "plans"):
        forecasts = forecast_rows(program, plan_rows)
        header = ["Measurement", "Goal", "Held out", "Fitted"]
        print(markdown(header, plan_goal_rows(forecasts)), end="\n\n")
        if arguments.plot_speed_ups:
            plot_speed_ups(forecasts, arguments.plot_speed_ups)
    if arguments.only in (None, "steps"):
        print(step_table(score_steps(program, read_steps(arguments.corpus))))


if __name__ == "__main__":
    main()
