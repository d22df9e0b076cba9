"""A sample of the published training steps that the presets were not fitted to."""

from statistics import fmean

import pytest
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
