"""Contrasts, curricula and metrics as a reader sees them."""

from collections.abc import Iterable
from typing import get_args

import numpy as np
import pandas as pd

from crosswire.report.contrasts import signs
from crosswire.settings.datasets import Transform
from crosswire.settings.transfer import REST, phases

NO_EVIDENCE = "no evidence"
_METRICS = {
    "stack": "the squared error with which the whole network rebuilds a test patch, with values "
    "masked as in training",
    "stack_clean": "the squared error with which the whole network rebuilds a test patch",
    "top_layer": "the top layer's own loss on the codes of the layer below it",
}
_SCHEDULES = {
    "interleaved": "interleaved training gives each layer one epoch in turn",
    "layerwise": "layer-wise training finishes each layer before it starts the next",
    "joint": "end-to-end training changes all the layers together",
}


def verdicts(table: pd.DataFrame, positive: str, negative: str) -> pd.Series:
    """Each row's finding in words."""
    words = signs(table).map({1: positive, -1: negative, 0: NO_EVIDENCE})
    words[table["p_value"].isna()] = "the same on every seed"
    words[table["seeds"] == 1] = "not tested: one seed"
    words[table["seeds"] == 0] = "not measured"
    return words


def readable(
    table: pd.DataFrame, name: str, scale: float | pd.Series, unit: str = "", decimals: int = 1
) -> dict[str, list[str]]:
    """The columns that show a reader `scale` times an estimate, with its verdict and any note."""
    estimates, lows, highs = (table[column] * scale for column in ("estimate", "ci_low", "ci_high"))
    form = f"+z.{decimals}f"
    words = table.filter(["verdict", "note"]).copy()
    # Left bare, these would seem to contradict their intervals.
    corrected_away = (words["verdict"] == NO_EVIDENCE) & (lows * highs > 0)
    words.loc[corrected_away, "verdict"] = f"{NO_EVIDENCE} after correction"
    return {
        name: ["" if np.isnan(value) else f"{value:{form}}{unit}" for value in estimates],
        "95% interval": [
            "" if np.isnan(low) else f"{low:{form}} to {high:{form}}"
            for low, high in zip(lows, highs, strict=True)
        ],
        "Corrected p": list(map(_p_text, table["p_holm"])),
        "Verdict": ["; ".join(filter(None, row)) for row in words.to_numpy()],
    }


def in_percent(table: pd.DataFrame, name: str = "Error saved") -> dict[str, list[str]]:
    """As `readable`, in percent of the table's `reference_error`."""
    return readable(table, name, 100 / table["reference_error"].astype(float), "%", 2)


def _p_text(p: float) -> str:
    if np.isnan(p):
        return ""
    return "< 0.0001" if p < 1e-4 else f"{p:.4f}"


def method(runs: int, unit: str = "seed", setting: str = "transfer.seeds") -> str:
    if runs == 1:
        return (
            f"With one {unit} there is no spread to judge by, so there is no interval and no "
            f"p-value; raise {setting}."
        )
    return (
        f"Each row is a paired t test on {runs} {unit}s. Its interval is for that row alone, but "
        "its p-value is corrected for the table's many tests (Holm), and the verdict needs that to "
        "be under 0.05. So an interval can leave out zero and still be no evidence."
    )


def metric(name: str) -> str:
    return f"The error is {_METRICS.get(name, 'that of an added metric')} (metric: {name})."


def schedules(names: Iterable[str]) -> str:
    return f"{joined(_SCHEDULES[name] for name in names).capitalize()}."


def curriculum(name: str) -> str:
    """`audio+images` is "audio, then images", and `images` is "images alone"."""
    names = list(map(dataset, phases(name)))
    return ", then ".join(names) if names[1:] else f"{names[0]} alone"


def dataset(name: str) -> str:
    for transform in get_args(Transform):
        if name.endswith(f"_{transform}"):
            return f"{name.removesuffix(f'_{transform}')} ({transform.replace('_', ' ')})"
    return "no training" if name == REST else name


def joined(parts: Iterable[str]) -> str:
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
