"""Figures 6, 7 and 8: the errors of the experiments, at the end and along the way."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
from matplotlib.lines import Line2D

from crosswire.report import wording
from crosswire.report.captions import Caption
from crosswire.report.scores import SCHEDULE_NAMES, Scores
from crosswire.report.style import COLOURS, GREY, new_figure, save_blank, save_figure
from crosswire.transfer.controls import Arm, experiment_numbers, target_of
from crosswire.transfer.runs import load_block


def draw_boxes(path: Path, scores: Scores, curricula: Sequence[str]) -> None:
    """Figure 6: a box for each experiment. Errors on different test sets share no axis."""
    numbers = experiment_numbers(curricula)
    experiments = [Arm(schedule, c) for schedule in scores.schedules for c in curricula]
    by_target: dict[str, list[Arm]] = {}
    for experiment in sorted(experiments, key=lambda e: (e not in numbers, numbers.get(e))):
        by_target.setdefault(target_of(experiment.curriculum), []).append(experiment)
    figure = new_figure(8, 0.2 + 0.9 * len(by_target) + 0.35 * len(experiments))
    heights = [len(group) for group in by_target.values()]
    grid = figure.subplots(len(by_target), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (target, group) in zip(grid, by_target.items(), strict=True):
        labels = []
        for place, experiment in enumerate(group):
            schedule, curriculum = experiment
            errors = scores.errors(schedule, curriculum, target)
            axes.boxplot(
                errors.to_numpy(),
                positions=[place],
                widths=0.6,
                orientation="horizontal",
                showfliers=False,
                patch_artist=True,
                boxprops={"facecolor": COLOURS[4 if curriculum == target else 1]},
                medianprops={"color": "black"},
            )
            axes.plot(errors, [place] * len(errors), ".", color="black", markersize=3, zorder=3)
            prefix = f"{numbers[experiment]}. " if experiment in numbers else ""
            labels.append(f"{prefix}{wording.curriculum(curriculum)} ({SCHEDULE_NAMES[schedule]})")
        axes.set_yticks(range(len(group)), labels)
        axes.invert_yaxis()
        axes.set_xlabel(f"Error on {target} (lower is better)")
    key = (
        f"Dots are the {wording.counted(scores.seeds, 'seed')}, and boxes their quartiles and "
        "median. Blue networks saw one data set, and orange ones began with another. Table 1 tests "
        f"the differences. {wording.metric(scores.metric)}"
    )
    save_figure(figure, path, Caption("Test error of each experiment", [key], number="Figure 6"))


def read_curves(blocks: Sequence[str]) -> pd.DataFrame:
    """The curves of every run in these files."""
    return pd.DataFrame(
        {"schedule": schedule, **row}
        for block in map(load_block, map(Path, blocks))
        for schedule in block.states
        for seed in block.seeds
        for row in block.run(schedule, seed).curves()
    )


def draw_curves(path: Path, number: int, curves: Mapping[str, pd.DataFrame]) -> None:
    """Figures 7 and 8. `curves` holds every run's curve of a data set alone, then of a switch."""
    if not curves:
        return save_blank(path, f"Figure {number} shows a pair of curricula that this study lacks")
    single, multi = curves
    schedules = [name for name in SCHEDULE_NAMES if name in set(curves[single]["schedule"])]
    figure = new_figure(9, 4)
    grid = figure.subplots(1, len(schedules), squeeze=False, sharey=True)[0]
    for axes, schedule in zip(grid, schedules, strict=True):
        for curriculum, line in ((single, ":"), (multi, "-")):
            rows = curves[curriculum][curves[curriculum]["schedule"] == schedule]
            per_unit = (rows["valid_error"] / rows["units"]).groupby([rows["layer"], rows["epoch"]])
            for layer, curve in per_unit.mean().unstack().iterrows():
                axes.plot(curve, line, color=_colour(layer), linewidth=1.6)
        datasets = rows[rows["layer"] == rows["layer"].max()].groupby("epoch")["dataset"].first()
        for epoch in datasets.index[datasets != datasets.shift()][1:]:
            axes.axvline(epoch - 0.5, color=GREY, linewidth=0.6)
        axes.set(title=SCHEDULE_NAMES[schedule], xlabel="Epoch of that layer", yscale="log")
        axes.locator_params(axis="x", integer=True)
    grid[0].set_ylabel("Validation error per unit (mean over seeds)")
    layers = sorted(set(curves[multi]["layer"]))
    handles = [Line2D([], [], color=_colour(layer), label=_name(layer)) for layer in layers]
    alone, switch = map(wording.curriculum, curves)
    handles.append(Line2D([], [], color="black", linestyle=":", label=alone))
    handles.append(Line2D([], [], color="black", label=switch))
    figure.legend(handles=handles, loc="outside lower center", ncols=min(len(handles), 6))
    title = f"Each layer's error during training: {switch}, against {alone}"
    key = (
        "A line is one layer's own loss on validation data, divided by its number of inputs. Solid "
        "lines change data set at the grey line, so they can be compared with the dotted ones only "
        "after it. An upper layer's loss is measured on its own network's codes, so a low value "
        "may only mean that those codes vary little."
    )
    save_figure(figure, path, Caption(title, [key], number=f"Figure {number}"))


def _name(layer: int) -> str:
    return f"layer {layer}" if layer else "end to end"


def _colour(layer: int) -> str:
    return COLOURS[(layer - 1) % len(COLOURS)]
