"""Scores forecasts of training steps against published times, or fits the compute model to them.

python bench/steps.py CORPUS
python bench/steps.py CORPUS --fit a100
"""

import argparse
import json
import math
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from step_data import FSDP, ONE_NODE, SEVERAL_NODES, Step, read_steps

DEFAULT_PROGRAM = Path(__file__).resolve().parent.parent / "build/bin/rankcast"


@dataclass(frozen=True)
class Parameter:
    start: float
    least: float
    most: float
    unit: str = ""


@dataclass(frozen=True)
class Fit:
    series: tuple[str, ...]
    parameters: Mapping[str, Parameter]


# The FSDP runs used an early flash-attention kernel. Its efficiency is fitted so that it does not
# bias the other figures, and is not copied to a preset.
KERNEL_FIGURES = {
    "gemm_efficiency": Parameter(0.8, 0.2, 1),
    "attention_efficiency": Parameter(0.3, 0.1, 1),
    "memory_efficiency": Parameter(0.72, 0.2, 0.95),
    "kernel_latency": Parameter(14, 1, 20, " us"),
}
FITS = {
    "a100": Fit(
        (ONE_NODE, SEVERAL_NODES, FSDP["a100_80gb"]),
        KERNEL_FIGURES | {"launch_interval": Parameter(47.5, 1, 200, " us")},
    ),
    "h100": Fit((FSDP["h100_80gb"],), KERNEL_FIGURES),
}
ROWS_OF_A_SERIES_IN_A_FIT = 90


@dataclass(frozen=True)
class Score:
    step: Step
    forecast_seconds: float

    @property
    def error(self) -> float:
        return self.forecast_seconds / self.step.seconds - 1


def forecast(program: Path, step: Step, figures: Mapping[str, str]) -> float:
    """Seconds, from `gen transformer` and `run`. `figures` replace those of the preset's GPU."""
    gpu = {
        **figures,
        **({"memory_bandwidth": step.memory_bandwidth} if step.memory_bandwidth else {}),
    }
    with tempfile.TemporaryDirectory() as folder:
        cluster = step.cluster
        if gpu:
            cluster = "cluster.yaml"
            Path(folder, cluster).write_text(json.dumps({"base": step.cluster, "gpu": gpu}))

        def call(*words: str) -> str:
            done = subprocess.run([program, *words], cwd=folder, capture_output=True, text=True)
            if done.returncode != 0:
                raise RuntimeError(f"{' '.join(step.flags)}: {done.stderr}")
            return done.stdout

        call("gen", "transformer", *step.flags, "-o", "step.json")
        result = json.loads(call("run", "step.json", "--cluster", cluster, "--json", "-"))
        return float(result["finish_ns"]) / 1e9


def score_steps(
    program: Path, steps: Sequence[Step], figures: Mapping[str, str] | None = None
) -> list[Score]:
    return [Score(step, forecast(program, step, figures or {})) for step in steps]


def step_table(scores: Sequence[Score]) -> str:
    lines = [
        "| Steps | Used to fit | Runs | Mean absolute error | Mean error | Worst |",
        "|---|---|---|---|---|---|",
    ]
    for series in dict.fromkeys(score.step.series for score in scores):
        for fitted in (False, True):
            errors = [
                score.error
                for score in scores
                if (score.step.series, score.step.for_fitting) == (series, fitted)
            ]
            if errors:
                lines.append(
                    f"| {series} | {'yes' if fitted else 'no'} | {len(errors)} "
                    f"| {fmean(map(abs, errors)):.1%} | {fmean(errors):+.1%} "
                    f"| {max(errors, key=abs):+.1%} |"
                )
    return "\n".join(lines)


def fit_figures(program: Path, steps: Sequence[Step], fit: Fit) -> dict[str, str]:
    """Minimises the error of an evenly spaced sample, with each series weighing the same."""
    from scipy.optimize import least_squares

    sample: list[tuple[Step, float]] = []
    for series in fit.series:
        rows = [step for step in steps if step.series == series and step.for_fitting]
        rows = rows[:: math.ceil(len(rows) / ROWS_OF_A_SERIES_IN_A_FIT)]
        sample += [(step, len(rows) ** -0.5) for step in rows]

    def figures_of(values: Sequence[float]) -> dict[str, str]:
        pairs = zip(fit.parameters.items(), values, strict=True)
        return {name: f"{value:.4g}{parameter.unit}" for (name, parameter), value in pairs}

    def residuals(values: Sequence[float]) -> list[float]:
        figures = figures_of(values)
        return [
            weight * math.log(forecast(program, step, figures) / step.seconds)
            for step, weight in sample
        ]

    parameters = fit.parameters.values()
    start = [parameter.start for parameter in parameters]
    bounds = ([p.least for p in parameters], [p.most for p in parameters])
    # The loss is nearly absolute beyond a few percent, so that outliers do not steer it.
    best = least_squares(
        residuals,
        start,
        bounds=bounds,
        x_scale=start,
        diff_step=0.02,
        loss="soft_l1",
        f_scale=0.004,
        ftol=0.005,
        max_nfev=6,
    )
    return figures_of(best.x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="the folder that holds data/steps")
    parser.add_argument("--rankcast", type=Path, default=DEFAULT_PROGRAM)
    parser.add_argument("--only", default="", help="score the series whose names hold this text")
    parser.add_argument("--rows", action="store_true", help="print each step too")
    parser.add_argument(
        "--set",
        nargs=2,
        action="append",
        default=[],
        metavar=("KEY", "VALUE"),
        help="replace a figure of the presets' gpu blocks",
    )
    parser.add_argument("--fit", choices=FITS, help="print figures for a preset's gpu block")
    arguments = parser.parse_args()
    program, steps = arguments.rankcast.resolve(), read_steps(arguments.corpus)
    if arguments.fit:
        for name, value in fit_figures(program, steps, FITS[arguments.fit]).items():
            print(f"{name}: {value}")
        return
    chosen = [step for step in steps if arguments.only in step.series]
    scores = score_steps(program, chosen, dict(arguments.set))
    for score in scores if arguments.rows else []:
        print(f"{score.step.seconds:8.3f} s {score.error:+7.1%}  {' '.join(score.step.flags)}")
    print(step_table(scores))


if __name__ == "__main__":
    main()
