"""Published times of custom plans that the presets were not fitted to."""

from accuracy import forecast_rows
from plan_accuracy import plan_measures
from plan_data import read_plan_rows


def test_every_goal_is_met_on_held_out_plans(rankcast, corpus):
    forecasts = forecast_rows(rankcast.path, read_plan_rows(corpus))
    for measure in plan_measures(forecasts):
        values = measure.values_of(fitted=False)
        assert sum(values) / len(values) <= measure.goal, measure.name
