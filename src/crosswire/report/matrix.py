"""The transfer matrix: what each source does for each target, as a table and a heat map."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from crosswire.report import wording
from crosswire.report.contrasts import signs
from crosswire.report.controls import measure
from crosswire.report.scores import SCHEDULE_NAMES, Scores
from crosswire.report.style import DIVERGING, new_figure, save_figure
from crosswire.report.tables import write_table
from crosswire.transfer.controls import Effect

KEY = (
    "Each estimate is the target's test error when trained alone, minus its error when the source "
    "takes the first half of the epochs, so positive means that the source helps. A data set "
    "before itself only restarts the schedule."
)


def transfer_matrix(scores: Scores, cells: Sequence[Effect]) -> pd.DataFrame:
    table = measure(scores, cells).rename(columns={"contrast": "source", "tested_on": "target"})
    table["percent"] = [
        100 * row.estimate / scores.errors(row.schedule, row.target, row.target).mean()
        if row.seeds
        else np.nan
        for row in table.itertuples()
    ]
    first = ["schedule", "source", "target", "percent"]
    table = table[[*first, *table.columns.drop([*first, "label", "curriculum"])]]
    return table.sort_values("schedule", kind="stable")


def write_matrix(path: Path, figure: Path, scores: Scores, cells: Sequence[Effect]) -> None:
    table = transfer_matrix(scores, cells)
    shown = pd.DataFrame(
        {
            "Schedule": [SCHEDULE_NAMES[name] for name in table["schedule"]],
            "Source": list(table["source"]),
            "Target": list(table["target"]),
            "Error saved": [_percent(value) for value in table["percent"]],
            **wording.readable(table),
        }
    )
    title = f"Transfer matrix (metric: {scores.metric})"
    write_table(path, table, title, [KEY, wording.method(scores.seeds)], shown)
    _draw(table, figure)


def _percent(value: float) -> str:
    return "" if np.isnan(value) else f"{value:+.2f}%" if value else "0%"


def _draw(table: pd.DataFrame, path: Path) -> None:
    names = list(table["source"].unique())
    schedules = table.groupby("schedule")
    side = 1.6 + 0.8 * len(names)
    figure = new_figure(max(6, 1 + side * schedules.ngroups), side + 0.4)
    figure.suptitle("Transfer matrix: * is significant, (brackets) mean that no model learned")
    limit = table["percent"].abs().max() or 1.0
    panels = figure.subplots(1, schedules.ngroups, squeeze=False)[0]
    for axes, (schedule, rows) in zip(panels, schedules, strict=True):
        grid = rows.pivot(index="source", columns="target", values="percent").loc[names, names]
        image = axes.imshow(grid, cmap=DIVERGING, vmin=-limit, vmax=limit)
        for row, sign in zip(rows.itertuples(), signs(rows), strict=True):
            text = _percent(row.percent) + "*" * bool(sign)
            axes.annotate(
                "n/a" if not row.seeds else text if row.learned else f"({text})",
                (names.index(row.target), names.index(row.source)),
                ha="center",
                va="center",
                color="white" if abs(row.percent) > 0.6 * limit else "black",
            )
        axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
        axes.set_yticks(range(len(names)), names)
        axes.set(title=SCHEDULE_NAMES[str(schedule)], xlabel="Target", ylabel="Source")
    figure.colorbar(image, ax=panels, shrink=0.8, label="Error saved (%)")
    save_figure(figure, path)
