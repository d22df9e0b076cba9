"""Scores forecasts of training steps against published times, or fits sustained rates to them.

python bench/steps.py CORPUS [--fit]
python bench/steps.py --forecast IN.csv OUT.csv
"""

import argparse
import csv
import math
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import TypeVar

from modern_steps import job_of, read_modern_steps
from step_data import Step, read_rows, read_steps
from step_fit import (
    EARLY_RATES,
    MODERN_RATES,
    Rate,
    Sensitivity,
    miniature,
    powers_of,
    solve,
    with_values,
)
from step_runs import DEFAULT_PROGRAM as DEFAULT_PROGRAM
from step_runs import Forecast, NoForecastError, TrainingJob, forecast

Result = TypeVar("Result")


@dataclass(frozen=True)
class Score:
    step: Step
    forecast: Forecast

    @property
    def error(self) -> float:
        return self.forecast.seconds / self.step.seconds - 1


def for_each_job(
    work: Callable[[TrainingJob], Result], jobs: Sequence[TrainingJob]
) -> list[Result]:
    """On all cores, and once for jobs that are equal."""
    distinct = {repr(job): job for job in jobs}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = dict(zip(distinct, pool.map(work, distinct.values()), strict=True))
    return [results[repr(job)] for job in jobs]


def score_steps(program: Path, steps: Sequence[Step]) -> list[Score]:
    forecasts = for_each_job(partial(forecast, program), [step.job for step in steps])
    return list(map(Score, steps, forecasts))


def table_row(name: str, errors: Sequence[float]) -> str:
    return (
        f"| {name} | {len(errors)} | {fmean(map(abs, errors)):.1%} | {fmean(errors):+.1%} "
        f"| {max(errors, key=abs):+.1%} |"
    )


def step_table(scores: Sequence[Score]) -> str:
    errors: dict[str, list[float]] = {}
    for score in scores:
        step = score.step
        whole = [step.series.split(",")[0]] if step.family and "," in step.series else []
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


def refit(program: Path, scores: Sequence[Score], rates: Sequence[Rate]) -> list[Step]:
    """Prints the fitted rates. Each step gets those that were fitted without its model, or without
    the steps that are not marked for fitting."""
    now = {rate: rate.present_value() for rate in rates}
    fitted = [score for score in scores if score.step.family or score.step.for_fitting]
    miniatures = [miniature(score.step.job) for score in fitted]
    powers = for_each_job(lambda job: powers_of(program, job, now), miniatures)
    rows = [
        Sensitivity(score.step, math.log1p(score.error), own)
        for score, own in zip(fitted, powers, strict=True)
    ]
    for rate, value in solve(rows, now).items():
        print(f"{rate}: {value}, now {now[rate]}")
    without = {
        family: solve([row for row in rows if not family or row.step.family != family], now)
        for family in {score.step.family for score in scores}
    }
    steps = [score.step for score in scores]
    return [replace(step, job=with_values(step.job, without[step.family])) for step in steps]


def write_forecasts(program: Path, source: Path, target: Path) -> None:
    """A row that cannot be forecast keeps only its id, and the reason is printed."""

    def attempt(job: TrainingJob) -> Forecast | Exception:
        try:
            return forecast(program, job)
        except NoForecastError as error:
            return error

    rows = read_rows(source)
    outcomes: dict[int, Forecast | Exception] = {}
    jobs = {}
    for place, row in enumerate(rows):
        try:
            jobs[place] = job_of(row)
        except (NoForecastError, ValueError, OverflowError) as error:
            outcomes[place] = error
    outcomes |= zip(jobs, for_each_job(attempt, list(jobs.values())), strict=True)
    lines = [["id", "step_s", "allocated_gib", "fits"]]
    for place, row in enumerate(rows):
        outcome = outcomes[place]
        if isinstance(outcome, Forecast):
            memory = [f"{outcome.allocated_gib:.2f}", f"{outcome.fits:d}"]
            lines.append([row["id"], f"{outcome.seconds:.6g}", *memory])
        else:
            print(f"{source}: {row['id']}: no forecast: {outcome}", file=sys.stderr)
            lines.append([row["id"], "", "", ""])
    with target.open("w", newline="") as file:
        csv.writer(file).writerows(lines)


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
        help="then fit the rates, and score each model with a fit that left it out",
    )
    arguments = parser.parse_args()
    program = arguments.rankcast.resolve()
    if arguments.forecast:
        write_forecasts(program, *arguments.forecast)
        return
    is_modern = arguments.era == "modern"
    steps = (read_modern_steps if is_modern else read_steps)(arguments.corpus)
    scores = score_steps(program, [step for step in steps if arguments.only in step.series])
    print_scores(scores, arguments.rows)
    if arguments.fit:
        held_out = refit(program, scores, MODERN_RATES if is_modern else EARLY_RATES)
        print_scores(score_steps(program, held_out), arguments.rows)


if __name__ == "__main__":
    main()
