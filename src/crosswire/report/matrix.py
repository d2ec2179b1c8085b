"""The transfer matrix: what each source does for each target, as a table and a heat map."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from crosswire.report import wording
from crosswire.report.captions import Caption
from crosswire.report.contrasts import signs
from crosswire.report.controls import measure, under_each_schedule
from crosswire.report.scores import SCHEDULE_NAMES, Scores
from crosswire.report.style import DIVERGING, new_figure, save_figure
from crosswire.report.tables import write_table
from crosswire.transfer.controls import Effect

KEY = (
    "The source takes the first half of the epochs, and the target the rest. Error saved is in "
    "percent of the error of the target trained alone throughout, so above zero the switch helps. "
    "A data set before itself only restarts the schedule."
)
_FULL_COLOUR = 20  # percent, at least: a small effect stays pale even if it is the largest


def transfer_matrix(scores: Scores, cells: Sequence[Effect]) -> pd.DataFrame:
    table = measure(scores, under_each_schedule(scores, cells))
    table = table.rename(columns={"contrast": "source", "tested_on": "target"})
    table["percent"] = 100 * table["estimate"] / table["reference_error"].astype(float)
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
            **wording.in_percent(table),
        }
    )
    key = [f"{KEY} {wording.metric(scores.metric)}", wording.method(scores.seeds)]
    write_table(path, table, Caption("Transfer matrix: each source before each target", key), shown)
    _draw(table, figure)


def _draw(table: pd.DataFrame, path: Path) -> None:
    names = list(table["source"].unique())
    schedules = table["schedule"].unique()
    side = 1.6 + 0.8 * len(names)
    figure = new_figure(max(6, 1 + side * len(schedules)), side)
    # Colour claims an effect, so only a significant one between networks that learned gets any.
    table = table.assign(found=table["percent"].where((signs(table) != 0) & table["learned"], 0))
    limit = max(_FULL_COLOUR, table["found"].abs().max())
    panels = figure.subplots(1, len(schedules), squeeze=False)[0]
    for axes, (schedule, rows) in zip(panels, table.groupby("schedule"), strict=True):
        grid = rows.pivot(index="source", columns="target", values="found").loc[names, names]
        image = axes.imshow(grid, cmap=DIVERGING, vmin=-limit, vmax=limit)
        for row, sign in zip(rows.itertuples(), signs(rows), strict=True):
            text = f"{row.percent:+z.2f}%" + "*" * bool(sign)
            axes.annotate(
                "n/a" if not row.seeds else text if row.learned else f"({text})",
                (names.index(row.target), names.index(row.source)),
                ha="center",
                va="center",
                color="white" if abs(row.found) > 0.6 * limit else "black",
            )
        axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
        axes.set_yticks(range(len(names)), names)
        axes.set(title=SCHEDULE_NAMES[str(schedule)], xlabel="Target", ylabel="Source")
    figure.colorbar(image, ax=panels, shrink=0.8, label="Error saved (%), where significant")
    marks = (
        "Only a significant effect has a star and a colour. Brackets mean that neither network "
        "learned anything, and n/a that the two data sets cannot be joined."
    )
    save_figure(figure, path, Caption("The transfer matrix as a map", [KEY, marks]))
