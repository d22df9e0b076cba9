"""Samples of the published training steps."""

from statistics import fmean

import pytest
from modern_steps import read_modern_steps
from step_data import ONE_NODE, SELENE, SEVERAL_NODES, read_steps
from steps import score_steps


@pytest.mark.parametrize(
    ("series", "sample", "limit"),
    [
        (SELENE, slice(2), 0.05),
        (ONE_NODE, slice(None, None, 9), 0.10),
        (SEVERAL_NODES, slice(None, None, 6), 0.12),
    ],
)
def test_forecasts_stay_near_the_measured_times(rankcast, corpus, series, sample, limit):
    steps = [step for step in read_steps(corpus) if step.series == series and not step.for_fitting]
    scores = score_steps(rankcast.path, steps[sample])
    assert fmean(abs(score.error) for score in scores) < limit


@pytest.mark.parametrize(("series", "limit"), [("Dense", 0.07), ("Experts", 0.13)])
def test_todays_models_stay_near_the_measured_times(rankcast, corpus, series, limit):
    steps = [step for step in read_modern_steps(corpus) if step.series.startswith(series)]
    small = [step for step in steps if step.job.count("dp") * step.job.count("pp") <= 32]
    scores = score_steps(rankcast.path, small[::7])
    assert fmean(abs(score.error) for score in scores) < limit
    assert all(score.forecast.fits for score in scores)


def test_memory_stays_near_the_measured_peaks(rankcast, corpus):
    steps = [step for step in read_modern_steps(corpus) if step.allocated_gib]
    for score in score_steps(rankcast.path, steps):
        assert score.forecast.allocated_gib == pytest.approx(score.step.allocated_gib, rel=0.02)
