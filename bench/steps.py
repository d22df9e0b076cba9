"""Scores forecasts of training steps against published times, or fits sustained rates to them.

python bench/steps.py CORPUS [--fit]
python bench/steps.py --forecast IN.csv OUT.csv
"""

import argparse
import csv
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import TypeVar

from modern_steps import Row, job_of, read_modern_steps
from step_data import Step, read_rows, read_steps
from step_fit import EARLY_RATES, MODERN_RATES, fit, sample_of, with_values
from step_runs import DEFAULT_PROGRAM as DEFAULT_PROGRAM
from step_runs import Forecast, NoForecastError, extend

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Score:
    step: Step
    forecast: Forecast

    @property
    def error(self) -> float:
        return self.forecast.seconds / self.step.seconds - 1


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(work, items))


def score_steps(program: Path, steps: Sequence[Step]) -> list[Score]:
    jobs = {repr(step.job): step.job for step in steps}
    forecasts = dict(
        zip(jobs, on_all_cores(lambda job: extend(program, job), jobs.values()), strict=True)
    )
    return [Score(step, forecasts[repr(step.job)]) for step in steps]


def table_row(name: str, errors: Sequence[float]) -> str:
    return (
        f"| {name} | {len(errors)} | {fmean(map(abs, errors)):.1%} | {fmean(errors):+.1%} "
        f"| {max(errors, key=abs):+.1%} |"
    )


def step_table(scores: Sequence[Score]) -> str:
    errors: dict[str, list[float]] = {}
    for score in scores:
        step = score.step
        whole = [step.series.split(",")[0]] if step.family else []
        for name in [*whole, step.series + (" (fitted)" if step.for_fitting else "")]:
            errors.setdefault(name, []).append(score.error)
        if step.allocated_gib:
            error = score.forecast.allocated_gib / step.allocated_gib - 1
            errors.setdefault("Peak allocated memory", []).append(error)
    lines = ["| Steps | Runs | Mean absolute error | Mean error | Worst |", "|---|---|---|---|---|"]
    return "\n".join(lines + [table_row(name, errors[name]) for name in sorted(errors)])


def print_scores(scores: Sequence[Score], each_row: bool) -> None:
    for score in scores if each_row else []:
        job = score.step.job
        print(f"{score.step.seconds:8.3f} s {score.error:+7.1%}  {job.cluster}", *job.words())
    print(step_table(scores))
    print(
        f"{sum(not score.forecast.fits for score in scores)} of {len(scores)} are said not to fit."
    )


def fit_modern_rates(program: Path, steps: Sequence[Step]) -> list[Step]:
    """Prints the rates, and gives each step those that were fitted without its family of models."""
    values, without = fit(program, sample_of(steps, 2), MODERN_RATES)
    for rate, value in values.items():
        print(f"{rate}: {value}")
    return [replace(step, job=with_values(step.job, without[step.family])) for step in steps]


def fit_early_rates(program: Path, steps: Sequence[Step]) -> list[Step]:
    fitted = [s for s in steps if s.for_fitting and EARLY_RATES[0].concerns(s.job)]
    values, _ = fit(program, fitted, EARLY_RATES)
    for rate, value in values.items():
        print(f"{rate}: {value}")
    return [replace(step, job=with_values(step.job, values)) for step in steps]


def write_forecasts(program: Path, source: Path, target: Path) -> None:
    """A row that cannot be forecast keeps only its id."""

    def cells(row: Row) -> list[object]:
        try:
            forecast = extend(program, job_of(row))
        except (NoForecastError, ValueError, ZeroDivisionError) as error:
            print(f"{row['id']}: no forecast: {error}", file=sys.stderr)
            return [row["id"], "", "", ""]
        return [
            row["id"],
            f"{forecast.seconds:.6g}",
            f"{forecast.allocated_gib:.2f}",
            int(forecast.fits),
        ]

    lines = on_all_cores(cells, read_rows(source))
    with target.open("w", newline="") as file:
        csv.writer(file).writerows([["id", "step_s", "allocated_gib", "fits"], *lines])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("corpus", type=Path, nargs="?", help="the folder that holds data/")
    task.add_argument(
        "--forecast",
        type=Path,
        nargs=2,
        metavar=("IN.csv", "OUT.csv"),
        help="forecast rows with the columns of data/modern/steps/steps.csv",
    )
    parser.add_argument("--rankcast", type=Path, default=DEFAULT_PROGRAM)
    parser.add_argument("--era", choices=("modern", "gpt"), default="modern")
    parser.add_argument("--only", default="", help="score the series whose names hold this text")
    parser.add_argument("--rows", action="store_true", help="print each step too")
    parser.add_argument(
        "--fit",
        action="store_true",
        help="print fitted rates, and score each step with rates that its model had no part in",
    )
    arguments = parser.parse_args()
    program = arguments.rankcast.resolve()
    if arguments.forecast:
        write_forecasts(program, *arguments.forecast)
        return
    is_modern = arguments.era == "modern"
    steps = (read_modern_steps if is_modern else read_steps)(arguments.corpus)
    if arguments.fit:
        steps = (fit_modern_rates if is_modern else fit_early_rates)(program, steps)
    chosen = [step for step in steps if arguments.only in step.series]
    print_scores(score_steps(program, chosen), arguments.rows)


if __name__ == "__main__":
    main()
