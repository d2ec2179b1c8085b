"""Contrasts as a reader sees them."""

import numpy as np
import pandas as pd

from crosswire.report.contrasts import signs
from crosswire.report.tables import number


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
