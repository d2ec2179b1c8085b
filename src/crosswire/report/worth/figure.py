"""For each pair, the error against the amount of target data, and what each arm saves."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter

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
_WIDEST_VIEW = (-100, 100)


def draw_worth(path: Path, worth: pd.DataFrame) -> None:
    pairs = list(worth.groupby("pair", sort=False))
    columns = min(len(pairs), _COLUMNS)
    rows = -(-len(pairs) // columns)
    figure = new_figure(max(6, 3.8 * columns), 0.6 + 5 * rows)
    for number, (pair, table) in enumerate(pairs):
        place = number // columns * 2 * columns + number % columns + 1
        upper = figure.add_subplot(2 * rows, columns, place)
        upper.set_title(" before ".join(str(pair).split("+")))
        _draw_errors(upper, table)
        _draw_savings(figure.add_subplot(2 * rows, columns, place + columns, sharex=upper), table)
    lines, names = figure.axes[0].get_legend_handles_labels()
    figure.legend(lines, names, loc="outside upper center", ncols=min(len(names), 1 + 3 * columns))
    save_figure(figure, path)


def _draw_errors(axes: Axes, table: pd.DataFrame) -> None:
    fresh = table.drop_duplicates("amount")
    axes.plot(fresh["amount"], fresh["fresh_error"], label="fresh", markersize=4, **LOOKS["fresh"])
    for arm, rows in table.groupby("arm", sort=False):
        axes.plot(rows["amount"], rows["error"], label=arm, markersize=4, **LOOKS[str(arm)])
    axes.set(xscale="log", ylabel="squared test error")
    axes.set_xticks(fresh["amount"], [f"{amount:,}" for amount in fresh["amount"]])
    axes.xaxis.set_minor_locator(NullLocator())
    if table["outcome"].iloc[0] == "classification":
        axes.set_ylabel("test rows misclassified")
        axes.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_savings(axes: Axes, table: pd.DataFrame) -> None:
    arms = list(table.groupby("arm", sort=False))
    for place, (arm, rows) in enumerate(arms):
        # Side by side, so that no interval hides another.
        amounts, look = rows["amount"] * 1.07 ** (place - (len(arms) - 1) / 2), LOOKS[str(arm)]
        axes.vlines(amounts, rows["ci_low"], rows["ci_high"], look["color"], linewidth=1)
        axes.plot(amounts, rows["estimate"], look["marker"], color=look["color"], markersize=4)
    axes.axhline(0, color=LOOKS["fresh"]["color"], linewidth=0.8)
    lowest = min(_WIDEST_VIEW[0], table["estimate"].min() * 1.1)
    axes.set_ylim(*np.clip(axes.get_ylim(), lowest, _WIDEST_VIEW[1]))
    axes.set(xlabel="training rows of the target", ylabel="percent of fresh's error saved")
