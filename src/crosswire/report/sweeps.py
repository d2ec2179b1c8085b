"""One table and figure for all the points of a sweep, with validation errors to choose by."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosswire.report import wording
from crosswire.report.captions import Caption
from crosswire.report.contrasts import Contrast, compare
from crosswire.report.scores import SCHEDULE_NAMES
from crosswire.report.style import panels, save_figure
from crosswire.report.tables import write_table
from crosswire.report.worth import answer
from crosswire.report.worth.table import tables
from crosswire.transfer.controls import target_of

Point = Mapping[str, Any]
_METRIC = "stack_clean"  # the others' masks would make errors depend on a swept `corruption`
_CHOOSE = "Choose by the validation errors: a choice by test errors would flatter itself."


def write_table1_sweep(
    points: Sequence[Point],
    tests: Sequence[pd.DataFrame],
    validations: Sequence[pd.DataFrame],
    table: Path,
    figure: Path,
) -> None:
    """Each point has its scores on the test and on the validation splits."""
    rows, contrasts, references = [], [], []
    for point, test, valid in zip(points, tests, validations, strict=True):
        errors, valid_errors = _on_target(test), _on_target(valid)
        for (schedule, curriculum), own in errors.items():
            alone = errors.get((schedule, target_of(curriculum)), own)
            contrasts.append(Contrast() if alone is own else Contrast(alone, own))
            means = {"valid_error": valid_errors[schedule, curriculum].mean(), "error": own.mean()}
            references.append(alone.mean())
            rows.append(_cells(point) | {"schedule": schedule, "curriculum": curriculum} | means)
    effects = compare(contrasts).assign(reference_error=references)
    words = wording.verdicts(effects, "the switch helps", "the switch hurts")
    effects["verdict"] = words.where(effects["seeds"] > 0, "")
    found, keys = pd.DataFrame(rows), list(points[0])
    key = [
        f"Errors are of reconstruction without masks. {_CHOOSE} Error saved is in percent of the "
        "test error of the target alone, so above zero the switch helps.",
        wording.method(effects["seeds"].max()),
    ]
    caption = Caption(
        "Table 1 at each point of the sweep", key, [_lowest(found, keys, "curriculum")]
    )
    shown = found[keys].assign(
        Training=found["curriculum"].map(wording.curriculum),
        Schedule=found["schedule"].map(SCHEDULE_NAMES),
        **{"Validation error": found["valid_error"], "Test error": found["error"]},
        **wording.in_percent(effects),
    )
    write_table(table, found.join(effects), caption, shown)
    _draw(figure, found, keys, ["curriculum"], "schedule")


def write_worth_sweep(
    points: Sequence[Point],
    scores: Sequence[pd.DataFrame],
    margin: float,
    table: Path,
    figure: Path,
) -> None:
    parts, keys = tables(scores, margin), list(points[0])
    found = pd.concat(
        each.worth.assign(**_cells(point))[[*keys, *each.worth]]
        for point, each in zip(points, parts, strict=True)
    ).reset_index(drop=True)
    fresh = found[found["arm"] == "source"]
    both = pd.concat([fresh.assign(arm="fresh", valid_error=fresh["fresh_valid_error"]), found])
    both = both.assign(what=both["arm"] + " in " + both["pair"])
    caption = Caption(
        f"{answer.TITLE}, at each point of the sweep",
        [*answer.KEY, f"{_CHOOSE} The intervals of all the points hold together."],
        [_lowest(both[both["arm"].isin(["fresh", "source"])], keys, "what")],
    )
    shown = found[keys].join(answer.shown(found)).assign(Validation=found["valid_error"])
    write_table(table, found, caption, shown)
    _draw(
        figure,
        both.assign(amount=both["amount"].map("{:,} rows".format)),
        keys,
        ["pair", "amount"],
        "arm",
    )


def _on_target(scores: pd.DataFrame) -> dict[Any, np.ndarray]:
    """By schedule and curriculum, each seed's error on the curriculum's target."""
    own = scores["tested_on"] == scores["curriculum"].map(target_of)
    rows = scores[own & (scores["metric"] == _METRIC)].sort_values("seed", kind="stable")
    groups = rows.groupby(["schedule", "curriculum"], sort=False)["error"]
    return {key: errors.to_numpy() for key, errors in groups}


def _cells(point: Point) -> dict[str, str]:
    """A list stands as its values with spaces between them."""
    listed = {key: value if isinstance(value, list) else [value] for key, value in point.items()}
    return {
        key: " ".join(f"{value:g}" if isinstance(value, float) else str(value) for value in values)
        for key, values in listed.items()
    }


def _labels(table: pd.DataFrame, keys: Sequence[str]) -> pd.Series:
    return table[list(keys)].agg(", ".join, axis=1)


def _lowest(table: pd.DataFrame, keys: Sequence[str], by: str) -> str:
    logs = (
        np.log(table["valid_error"]).groupby([table[by], _labels(table, keys)], sort=False).mean()
    )
    best = (f"{point} for {name}" for name, point in logs.groupby(level=0, sort=False).idxmin())
    return f"The lowest validation error is at {', '.join(keys)} = {'; '.join(best)}."


def _draw(path: Path, table: pd.DataFrame, keys: list[str], apart: list[str], lines: str) -> None:
    table = table.assign(point=_labels(table, keys))
    groups = list(table.groupby(apart, sort=False))
    figure, grid = panels(len(groups), 3.2)
    for axes, (names, rows) in zip(grid, groups, strict=True):
        for name, line in rows.groupby(lines, sort=False):
            axes.plot(list(line["point"]), line["valid_error"], "o-", label=name, markersize=4)
        axes.set(title=", ".join(names), xlabel=", ".join(keys), ylabel="validation error")
        axes.tick_params("x", labelrotation=30)
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    save_figure(figure, path, Caption("Validation error at each point of the sweep", [_CHOOSE]))
