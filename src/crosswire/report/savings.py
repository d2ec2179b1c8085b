"""The percent of one arm's error that another saves, over repeats that rotate the test groups.

Repeats that test on one fold of groups are averaged, and the folds are the sample. So an interval
covers the seeds, the rows drawn and the groups alike. This file knows numbers, and no words.
"""

from collections.abc import Callable, Sequence
from functools import cache
from math import ceil, log
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

ALPHA = 0.05
COLUMNS = ["estimate", "ci_low", "ci_high", "verdict", "repeats_needed", "groups_needed"]
_MOST_NEEDED = 1000  # also the most repeats and folds that a study can have

Values = NDArray[np.float64]


class Paired(NamedTuple):
    """What `log_mean` gives for the first arm, less what it gives for the second."""

    gains: Values  # for repeats 0, 1, 2...
    folds: int  # repeat r tests on fold r, counting round
    groups: int


def log_mean(errors: Values, folds: int, least: float = 0) -> Values:
    """The log of the mean error, as a value for each repeat that shows its pull on that mean.

    These are the terms of the delta method: the mean of the folds' means is the log itself.
    """
    mean = max(fold_means(errors, folds).mean(), least)
    return np.asarray(np.log(mean) + (errors - fold_means(errors, folds).mean()) / mean)


def savings(family: Sequence[Paired], margin: float, comparisons: int = 0) -> pd.DataFrame:
    """A row for each. All the intervals hold together with 95% confidence (Bonferroni).

    A verdict is read from its interval. An `undecided` row says what would settle it, if its
    estimate stayed: more repeats, more groups, or one of the two if the noise's source is unknown.
    `comparisons` is the number to correct for, if it is not that of the rows.
    """
    level = 1 - ALPHA / 2 / (comparisons or len(family))
    return pd.DataFrame([_row(each, level, margin) for each in family], columns=COLUMNS)


def fold_means(values: Values, folds: int) -> Values:
    fold = np.arange(len(values)) % folds
    return np.asarray(np.bincount(fold, values) / np.bincount(fold))


def percent(gain: Any) -> Any:
    with np.errstate(over="ignore"):
        return -100 * np.expm1(-gain) + 0.0


def _row(paired: Paired, level: float, margin: float) -> dict[str, Any]:
    means = fold_means(paired.gains, paired.folds)
    row = {"estimate": percent(mean := means.mean()), "verdict": "undecided"}
    if len(means) < 2:
        return row
    reach = _half_width(means.var(ddof=1), len(means), paired.folds, level)
    low, high = row["ci_low"], row["ci_high"] = percent(mean - reach), percent(mean + reach)
    if -margin < low and high < margin:
        return row | {"verdict": "negligible"}
    if low > 0 or high < 0:
        return row | {"verdict": "helps" if low > 0 else "hurts"}
    room = min(mean + log(1 + margin / 100), -log(1 - margin / 100) - mean)
    return row | _needed(paired, level, max(abs(mean), room))


def _half_width(variance: Any, tested: Any, folds: Any, level: float) -> Any:
    """The second term is for the training groups that folds share (Nadeau and Bengio 2003)."""
    return _quantiles(level)[tested - 1] * np.sqrt(variance * (1 / tested + 1 / (folds - 1)))


@cache
def _quantiles(level: float) -> Values:
    """Of Student's t, by its degrees of freedom. They are slow to find."""
    return np.asarray(stdtrit(np.arange(_MOST_NEEDED), level))


def _needed(paired: Paired, level: float, reach: float) -> dict[str, float]:
    """The repeats, and the groups in folds of the present size, for a half width of `reach`."""
    gains, folds, repeats = paired.gains, paired.folds, len(paired.gains)
    means = fold_means(gains, folds)
    variance = float(means.var(ddof=1))

    def repeats_if(of_training: float) -> float:
        """Only training's part of a fold's variance falls with the fold's repeats."""

        def settles(count: Any) -> Any:
            left = variance - of_training * (1 - max(repeats, folds) / np.maximum(count, folds))
            return _half_width(left, np.minimum(count, folds), folds, level) < reach

        return _first(repeats, settles)

    more_folds = _first(folds, lambda count: _half_width(variance, count, count, level) < reach)
    groups = np.nan if np.isnan(more_folds) else ceil(more_folds * paired.groups / folds)
    if repeats >= 2 * folds:
        within = np.square(gains - means[np.arange(repeats) % folds]).sum() / (repeats - folds)
        enough = repeats_if(min(variance, within * folds / repeats))
    elif np.isnan(enough := repeats_if(0)):
        return {"repeats_needed": repeats_if(variance), "groups_needed": groups}
    return {"groups_needed": groups} if np.isnan(enough) else {"repeats_needed": enough}


def _first(after: int, settles: Callable[[Any], Any]) -> float:
    counts = np.arange(after + 1, _MOST_NEEDED + 1)
    return float(next(iter(counts[settles(counts)]), np.nan))
