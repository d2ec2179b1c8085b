"""The one picture on the page's first screen."""

from pathlib import Path

import pandas as pd

from crosswire.report import wording
from crosswire.report.captions import Caption
from crosswire.report.scores import SCHEDULE_NAMES
from crosswire.report.style import GREY, new_figure, save_blank, save_figure
from crosswire.report.verdicts import NO_PAIRS
from crosswire.report.worth.figure import add_legend, draw_savings

_WIDTH = 5.2  # inches, so that its words can be read on a phone


def draw_worth(path: Path, worth: pd.DataFrame) -> None:
    shown = worth[worth["arm"].isin(["source", "own_kind", "linear"])]
    pairs = list(shown.groupby("pair", sort=False))
    columns = min(len(pairs), 2)
    rows = -(-len(pairs) // columns)
    figure = new_figure(_WIDTH, 0.4 + 2.5 * rows)
    for place, (pair, table) in enumerate(pairs, start=1):
        axes = figure.add_subplot(rows, columns, place, title=wording.curriculum(str(pair)))
        draw_savings(axes, table)
    add_legend(figure)
    key = (
        "The first data set is the source and the second the target, of which a row is one "
        "example. Above zero is better than starting from random weights; lines are 95% intervals. "
        "Other examples of the target's own kind should help. The linear method has no source."
    )
    save_figure(figure, path, Caption("Error saved by what a network learns first", [key]))


def draw_switches(path: Path, switches: pd.DataFrame) -> None:
    if switches.empty:
        return save_blank(path, NO_PAIRS)
    figure = new_figure(_WIDTH, 0.8 + 0.45 * len(switches))
    axes = figure.subplots()
    names = [
        f"{wording.curriculum(row.curriculum)}\n({SCHEDULE_NAMES[row.schedule]})"
        for row in switches.itertuples()
    ]
    spread = 100 * (switches["ci_high"] - switches["estimate"]) / switches["reference_error"]
    axes.errorbar(switches["percent"], names, xerr=spread, fmt="o", markersize=4)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.invert_yaxis()
    axes.set_xlabel("error saved (%)")
    key = (
        "Above zero is better than a network that trains on the last data set throughout. Lines "
        "are 95% intervals over seeds, not corrected for each other."
    )
    save_figure(figure, path, Caption("Error saved by learning another data set first", [key]))
