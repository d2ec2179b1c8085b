"""For each pair, the error against the amount of target data, and what each arm saves."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from crosswire.report.captions import Caption
from crosswire.report.style import COLOURS, GREY, new_figure, save_figure

_COLUMNS = 3
LOOKS: dict[str, dict[str, Any]] = {
    "fresh": {"color": COLOURS[6], "marker": "o"},
    "source": {"color": COLOURS[0], "marker": "o", "linewidth": 2.2},
    "statistics": {"color": COLOURS[4], "marker": "D"},
    "shuffled": {"color": COLOURS[3], "marker": "x"},
    "own_kind": {"color": COLOURS[2], "marker": "^"},
    "linear": {"color": COLOURS[1], "marker": "s", "linestyle": "--"},
    "second_fresh": {"color": GREY, "marker": "."},
}
ARM_NAMES = {
    "fresh": "fresh network",
    "source": "the source",
    "statistics": "its statistics",
    "shuffled": "shuffled weights",
    "own_kind": "the target's own kind",
    "linear": "linear method",
    "second_fresh": "second fresh network",
}
ARMS = (
    "Starts: the source is a network trained on the source without labels. Its statistics is one "
    "trained on Gaussian noise with the source's mean and covariance, and shuffled weights is the "
    "source's network with each layer's weights shuffled. The target's own kind is one trained on "
    "other groups of the target: it should help, or the study cannot see an effect. The linear "
    "method has no source and no network: it is the better of PCA and a cosine transform or, with "
    "labels, a logistic regression."
)
_WIDEST_VIEW = (-100, 100)


def draw_worth(path: Path, worth: pd.DataFrame) -> None:
    pairs = list(worth.groupby("pair", sort=False))
    columns = min(len(pairs), _COLUMNS)
    rows = -(-len(pairs) // columns)
    figure = new_figure(max(6, 3.8 * columns), 0.6 + 5 * rows)
    for number, (pair, table) in enumerate(pairs):
        place = number // columns * 2 * columns + number % columns + 1
        upper = figure.add_subplot(2 * rows, columns, place)
        upper.set_title(str(pair).replace("+", ", then "))
        _draw_errors(upper, table)
        draw_savings(figure.add_subplot(2 * rows, columns, place + columns, sharex=upper), table)
    add_legend(figure)
    key = (
        "Above is the target's test error, where lower is better. Below is the percent of the "
        "fresh network's error that each start saves, with intervals that hold together with 95% "
        "confidence; one that runs off the panel is cut."
    )
    save_figure(
        figure, path, Caption("What each start is worth, by the amount of data", [key, ARMS])
    )


def add_legend(figure: Figure) -> None:
    lines, arms = figure.axes[0].get_legend_handles_labels()
    figure.legend(lines, [ARM_NAMES[arm] for arm in arms], loc="outside upper center", ncols=3)


def _draw_errors(axes: Axes, table: pd.DataFrame) -> None:
    fresh = table.drop_duplicates("amount")
    axes.plot(fresh["amount"], fresh["fresh_error"], label="fresh", markersize=4, **LOOKS["fresh"])
    for arm, rows in table.groupby("arm", sort=False):
        axes.plot(rows["amount"], rows["error"], label=arm, markersize=4, **LOOKS[str(arm)])
    axes.set_ylabel("squared test error")
    if table["outcome"].iloc[0] == "classification":
        axes.set_ylabel("test rows misclassified")
        axes.yaxis.set_major_formatter(PercentFormatter(1))


def draw_savings(axes: Axes, table: pd.DataFrame) -> None:
    arms = list(table.groupby("arm", sort=False))
    for place, (arm, rows) in enumerate(arms):
        # Side by side, so that no interval hides another.
        amounts, look = rows["amount"] * 1.8 ** ((place + 0.5) / len(arms) - 0.5), LOOKS[str(arm)]
        axes.vlines(amounts, rows["ci_low"], rows["ci_high"], look["color"], linewidth=1)
        style = {"color": look["color"], "markersize": 4, "label": arm}
        axes.plot(amounts, rows["estimate"], look["marker"], **style)
    axes.axhline(0, color=LOOKS["fresh"]["color"], linewidth=0.8)
    lowest = min(_WIDEST_VIEW[0], table["estimate"].min() * 1.1)
    axes.set_ylim(*np.clip(axes.get_ylim(), lowest, _WIDEST_VIEW[1]))
    axes.set(xscale="log", xlabel="training rows of the target", ylabel="error saved (%)")
    axes.set_xticks(table["amount"].unique(), [f"{n:,}" for n in table["amount"].unique()])
    axes.xaxis.set_minor_locator(NullLocator())
