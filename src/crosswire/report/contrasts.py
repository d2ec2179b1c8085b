"""The one function behind every estimate, interval and verdict. It knows numbers, and no words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import DescrStatsW

from crosswire.report.savings import ALPHA

COLUMNS = ["estimate", "ci_low", "ci_high", "p_value", "p_holm", "seeds"]


class Contrast(NamedTuple):
    """One outcome of two arms, with a value for each seed. Without values it is not measured."""

    first: ArrayLike = ()
    second: ArrayLike = 0
    in_family: bool = True  # whether its p-value is corrected, and counts in the others' correction


def compare(contrasts: Sequence[Contrast]) -> pd.DataFrame:
    """A row for each: the mean of first - second, its 95% interval, and its paired t test.

    `p_holm` is Holm's correction over the family. `signs` reads the verdicts from it.
    """
    differences = (np.asarray(np.subtract(c.first, c.second), float) for c in contrasts)
    table = pd.DataFrame(list(map(_student, differences)), columns=COLUMNS, dtype=float)
    tested = table["p_value"].notna() & np.array([c.in_family for c in contrasts], bool)
    if tested.any():
        table.loc[tested, "p_holm"] = multipletests(table["p_value"][tested], method="holm")[1]
    return table.astype({"seeds": int})


def signs(table: pd.DataFrame, prefix: str = "") -> pd.Series:
    """+1 or -1 for each row whose `p_holm` is significant, otherwise 0."""
    return np.sign(table[f"{prefix}estimate"]).where(table[f"{prefix}p_holm"] < ALPHA, 0)


def _student(sample: np.ndarray) -> dict[str, float]:
    """Without any spread there is nothing to test."""
    if not np.isfinite(sample).all():
        raise ValueError("a score is missing or not finite")
    row: dict[str, float] = {"seeds": len(sample)}
    if len(sample):
        row["estimate"] = mean = float(sample.mean())
    if len(sample) > 1:
        row["ci_low"] = row["ci_high"] = mean
        if np.ptp(sample):
            summary = DescrStatsW(sample)
            row["ci_low"], row["ci_high"] = summary.tconfint_mean(ALPHA)
            row["p_value"] = summary.ttest_mean()[1]
    return row
