"""Paired t tests over seeds, with Holm's correction."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import DescrStatsW

from crosswire.report.tables import number

ALPHA = 0.05


class Interval(NamedTuple):
    """A mean, its 95% interval, and the two-sided p-value against a mean of zero."""

    estimate: float = np.nan
    ci_low: float = np.nan
    ci_high: float = np.nan
    p_value: float = np.nan
    seeds: int = 0


def mean_interval(values: ArrayLike) -> Interval:
    """Student's t on one value a seed. Without any spread there is nothing to test."""
    sample = np.asarray(values, dtype=float)
    if not np.isfinite(sample).all():
        raise ValueError("a score is missing or not finite")
    mean = float(sample.mean())
    if len(sample) == 1:
        return Interval(mean, seeds=1)
    if np.ptp(sample) == 0:
        return Interval(mean, mean, mean, seeds=len(sample))
    summary = DescrStatsW(sample)
    low, high = summary.tconfint_mean(ALPHA)
    return Interval(mean, float(low), float(high), float(summary.ttest_mean()[1]), len(sample))


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's adjusted p-values. NaN stays NaN and does not count as a test."""
    adjusted = np.array(p_values, dtype=float)
    tested = ~np.isnan(adjusted)
    if tested.any():
        adjusted[tested] = multipletests(adjusted[tested], method="holm")[1]
    return adjusted


def signs(table: pd.DataFrame, prefix: str = "") -> pd.Series:
    """+1 or -1 for each row whose `p_holm` is significant, otherwise 0."""
    return np.sign(table[f"{prefix}estimate"]).where(table[f"{prefix}p_holm"] < ALPHA, 0)


def verdicts(table: pd.DataFrame, positive: str, negative: str) -> pd.Series:
    """Each row's finding in words."""
    words = signs(table).map({1: positive, -1: negative, 0: "no evidence"})
    words[table["p_value"].isna()] = "the same on every seed"
    words[table["seeds"] == 1] = "not tested: one seed"
    words[table["seeds"] == 0] = "not measured"
    return words


def readable(table: pd.DataFrame) -> dict[str, list[str]]:
    """The columns that show an estimate to a reader, with its note if the table has notes."""
    words = table.filter(["verdict", "note"])
    return {
        "Estimate": [number(estimate, signed=True) for estimate in table["estimate"]],
        "95% interval": list(map(interval_text, table["ci_low"], table["ci_high"])),
        "p (Holm)": list(map(p_text, table["p_holm"])),
        "Verdict": ["; ".join(filter(None, row)) for row in words.to_numpy()],
    }


def interval_text(low: float, high: float) -> str:
    return "" if np.isnan(low) else f"{number(low)} to {number(high)}"


def p_text(p: float) -> str:
    if np.isnan(p):
        return ""
    return "< 0.0001" if p < 1e-4 else f"{p:.4f}"


def method(seeds: int) -> str:
    if seeds == 1:
        return (
            "With one seed there is no spread to judge by, so there is no interval and no "
            "p-value; raise transfer.seeds."
        )
    return (
        f"Verdicts use paired t tests on {seeds} seeds at the 5% level, with Holm's correction "
        "within each table."
    )
