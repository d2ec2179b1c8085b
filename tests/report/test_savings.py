"""The worth study's intervals and verdicts, on scores whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.calibration import SCENARIOS, calibrate
from crosswire.report.savings import Paired, savings


def row(gains, folds=10, groups=10, margin=2):
    return savings([Paired(np.asarray(gains, float), folds, groups)], margin).iloc[0]


def noise(spread, count=10):
    """Of exactly this deviation, around zero."""
    values = np.random.default_rng(0).normal(size=count)
    return spread * (values - values.mean()) / values.std(ddof=1)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_intervals_and_verdicts_are_calibrated(scenario):
    found = calibrate(SCENARIOS[scenario], studies=500)
    assert found["all_covered"] >= 0.93 and found["false_verdict"] <= 0.06
    assert found["all_covered_by_plain_t"] < 0.93  # so the simulation can tell


@pytest.mark.parametrize(
    ("gain", "spread", "verdict"),
    [
        (0.1, 0.02, "helps"),
        (-0.1, 0.02, "hurts"),
        (0.01, 0.001, "negligible"),  # clear of zero, but within the margin
        (0, 0, "negligible"),
        (0, 0.05, "undecided"),
    ],
)
def test_verdicts(gain, spread, verdict):
    found = row(gain + noise(spread))
    assert found["verdict"] == verdict
    assert found["estimate"] == pytest.approx(100 * (1 - np.exp(-gain)), abs=1e-9)


def test_repeating_the_same_groups_does_not_narrow_their_luck():
    once, often = row(0.05 + noise(0.1)), row(np.tile(0.05 + noise(0.1), 20))
    assert often["ci_low"] == pytest.approx(once["ci_low"]) and often["verdict"] == "undecided"
    assert pd.isna(often["repeats_needed"])
    enough = int(often["groups_needed"])
    for groups, verdict in ((enough, "helps"), (enough - 1, "undecided")):
        assert row(0.05 + noise(0.1, groups), groups, groups)["verdict"] == verdict


def test_more_repeats_are_asked_for_where_training_is_the_noise():
    def study(each):  # a fold's mean has a deviation of 0.1 / sqrt(each)
        within = np.outer(np.resize([1, -1], each), np.full(10, 0.1))
        return row((0.05 + noise(0.1 / np.sqrt(each)) + within).ravel())

    found = study(2)
    assert 40 < found["repeats_needed"] <= 60 and pd.isna(found["groups_needed"])
    assert (study(4)["verdict"], study(6)["verdict"]) == ("undecided", "helps")


def test_one_repeat_is_undecided():
    found = row([0.5])
    assert found["verdict"] == "undecided" and pd.isna(found["ci_low"])
