"""Forgetting and the loss of plasticity, from one phase of a curriculum to the next."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crosswire.report import wording
from crosswire.report.captions import Caption
from crosswire.report.contrasts import compare
from crosswire.report.scores import SCHEDULE_NAMES, Scores
from crosswire.report.style import COLOURS, new_figure, save_blank, save_figure
from crosswire.report.tables import write_table
from crosswire.settings.training import SCHEDULES
from crosswire.transfer.controls import Arm, datasets_of, phases_of

COLUMNS = [
    *("curriculum", "schedule", "phase", "trained_on", "measure", "tested_on"),
    *("error", "reference_error", "estimate", "ci_low", "ci_high", "p_value", "seeds", "p_holm"),
    *("verdict", "note", "learned"),
]
NO_SEQUENCES = "No curriculum has more than one phase."
KEY = (
    "Loss of plasticity is the error on a phase's data set at the end of that phase, against that "
    "of a fresh network given the phase alone. On a return to a data set, what the network "
    "remembers counts in its favour, so look also at how the loss moves from visit to visit.",
    "Forgetting is the error on an earlier data set, against what it was when last trained on.",
    "Error added is in percent of the error that it is held against, so above zero is worse.",
)
_MEASURES = {"plasticity_loss": "loss of plasticity", "forgetting": "forgetting"}


def _comparisons(curriculum: str) -> Iterator[tuple[int, str, str, str, str, str]]:
    """Phase, its data set, measure, tested data set, and the two curricula to subtract."""
    last_visits: dict[str, str] = {}
    for number, dataset, so_far, fresh in phases_of(curriculum):
        if last_visits:
            yield number, dataset, "plasticity_loss", dataset, so_far, fresh
        for earlier, then in last_visits.items():
            if earlier != dataset:
                yield number, dataset, "forgetting", earlier, so_far, then
        last_visits[dataset] = so_far


def phase_to_phase(scores: Scores, curricula: Sequence[str]) -> pd.DataFrame:
    rows, contrasts = [], []
    for curriculum in curricula:
        for schedule in scores.schedules:
            for phase, dataset, measure, tested_on, *pair in _comparisons(curriculum):
                now, reference = (Arm(schedule, name) for name in pair)
                contrast, learned = scores.contrast(now, reference, tested_on)
                means = (np.mean(contrast.first), np.mean(contrast.second))  # type: ignore[arg-type]
                where = (curriculum, schedule, phase, dataset, measure, tested_on)
                rows.append(dict(zip(COLUMNS, (*where, *means), strict=False)) | learned)
                contrasts.append(contrast)
    table = pd.DataFrame(pd.DataFrame(rows).join(compare(contrasts), how="right"), columns=COLUMNS)
    table["verdict"] = wording.verdicts(table, "forgets", "improves").where(
        table["measure"] == "forgetting",
        wording.verdicts(table, "worse than fresh", "better than fresh"),
    )
    return table


def write_plasticity(path: Path, figure: Path, scores: Scores, curricula: Sequence[str]) -> None:
    table = phase_to_phase(scores, curricula)
    shown = pd.DataFrame(
        {
            "Training": list(map(wording.curriculum, table["curriculum"])),
            "Schedule": [SCHEDULE_NAMES[name] for name in table["schedule"]],
            "After phase": list(table["phase"]),
            "Measure": [_MEASURES[name] for name in table["measure"]],
            "Tested on": list(table["tested_on"]),
            **wording.in_percent(table, "Error added"),
        }
    )
    key = [*KEY, wording.metric(scores.metric), wording.method(scores.seeds)]
    caption = Caption("Forgetting and loss of plasticity", key if curricula else [NO_SEQUENCES])
    write_table(path, table, caption, shown)
    _draw(scores, curricula, figure)


def _draw(scores: Scores, curricula: Sequence[str], path: Path) -> None:
    if not curricula:
        return save_blank(path, NO_SEQUENCES)
    columns = max(len(datasets_of([curriculum])) for curriculum in curricula)
    figure = new_figure(max(7, 3.6 * columns), 0.4 + 2.1 * len(curricula))
    rows = figure.subfigures(len(curricula), squeeze=False)[:, 0]
    for row, curriculum in zip(rows, curricula, strict=True):
        row.suptitle(wording.curriculum(curriculum), fontsize=10)
        datasets = sorted(datasets_of([curriculum]))
        for axes, dataset in zip(
            row.subplots(1, len(datasets), squeeze=False)[0], datasets, strict=True
        ):
            _draw_panel(axes, scores, curriculum, dataset)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    key = (
        "Each panel follows the mean error on one data set, and is shaded where the network trains "
        "on it. A rise outside the shade is forgetting. An error above the hollow mark of a fresh "
        "network, trained for that phase alone, is a loss of plasticity."
    )
    save_figure(figure, path, Caption("Test error at the end of each phase", [key]))


def _draw_panel(axes: Axes, scores: Scores, curriculum: str, dataset: str) -> None:
    phases = phases_of(curriculum)
    visits = [phase for phase in phases if phase.dataset == dataset]
    for schedule in scores.schedules:
        kind = SCHEDULES.index(schedule)
        name, colour, marker = SCHEDULE_NAMES[schedule], COLOURS[kind], "osD"[kind]
        errors = [scores.errors(schedule, phase.so_far, dataset).mean() for phase in phases]
        fresh = [scores.errors(schedule, phase.fresh, dataset).mean() for phase in visits]
        axes.plot([p.number for p in phases], errors, f"{marker}-", color=colour, ms=4, label=name)
        label = f"{name}, fresh network"
        axes.plot(
            [p.number for p in visits], fresh, marker, color=colour, mfc="none", ms=8, label=label
        )
    for phase in visits:
        axes.axvspan(phase.number - 0.5, phase.number + 0.5, color="0.93", zorder=0)
    axes.locator_params(axis="x", integer=True)
    axes.margins(y=0.12)
    axes.set(xlabel="Phase", ylabel=f"Error on {dataset}", xlim=(0.5, phases[-1].number + 0.5))
