"""The association studies' figures, numbered as in Wang and Silver's paper."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from crosswire import storage
from crosswire.association.templates import TEMPLATES
from crosswire.report.captions import Caption
from crosswire.report.contrasts import Contrast, compare
from crosswire.report.style import new_figure, save_figure, show_tiles

MODEL_NAMES = {
    "real": "true partner",
    "dla": "paper's memory",
    "dla_no_backfit": "memory without back-fitting",
    "dla_tuned": "tuned memory",
    "backprop": "paper's back-propagation",
    "backprop_tuned": "tuned back-propagation",
    "nearest_neighbour": "nearest neighbour",
    "cca": "CCA",
    "cca_on_codes": "CCA on codes",
}
RECALLED = (
    "Each column has a cue at the top, and below it the true partner and what each model recalls. "
    "These are the first test cues of the first repeat, not a selection."
)
_MOST_TILES = 15


def recalled(examples: Path, path: Path, title: str, number: str = "") -> None:
    arrays, _ = storage.load(examples, "set of examples")
    models = list(dict.fromkeys(name.split("/")[0] for name in arrays))
    figure = new_figure(10, 0.3 + 0.42 * len(models))
    for model, panels in zip(models, figure.subplots(len(models), 2), strict=True):
        for axes, direction in zip(panels, ("0/1", "1/0"), strict=True):
            tiles = arrays[f"{model}/{direction}"]  # (example, pair, height, width)
            tiles = tiles[: max(1, _MOST_TILES // tiles.shape[1])].swapaxes(0, 1)
            tiles = tiles.reshape(-1, *tiles.shape[2:])
            _show_row(axes, tiles)
        panels[0].set_ylabel(MODEL_NAMES.get(model, model), rotation=0, ha="right", va="center")
    key = f"{RECALLED} The two halves are the two directions of recall."
    save_figure(figure, path, Caption(title, [key], number=number))


def templates(path: Path) -> None:
    figure = new_figure(6, 1)
    _show_row(figure.subplots(), TEMPLATES)
    key = "The models see only copies of these with some pixels flipped. They are drawn anew here."
    caption = Caption("The ten clean templates", [key], number="Wang and Silver's Figure 8")
    save_figure(figure, path, caption)


def conditions(accuracy: pd.DataFrame, labels: Mapping[str, str], path: Path) -> None:
    """Each condition's accuracy with its 95% interval, by the channel that holds the cue."""
    *directions, mean = accuracy["direction"].unique()
    # Scores come channel by channel: every pair's first digit as the cue, then every second.
    groups = {"mean": [mean]}
    if len(directions) == len({name.split("->")[0] for name in directions}):  # two channels
        for half in np.split(np.array(directions), 2):
            groups[f"cues {', '.join(name.split('->')[0] for name in half)}"] = half.tolist()
    figure = new_figure(7.5, 3.3)
    axes = figure.subplots()
    for index, (name, chosen) in enumerate(groups.items()):
        rows = accuracy[accuracy["direction"].isin(chosen)]
        by_repeat = 100 * rows.pivot_table("value", "repeat", "model")
        means = compare([Contrast(by_repeat[key]) for key in labels])
        centre, low, high = means[["estimate", "ci_low", "ci_high"]].to_numpy().T
        places = np.arange(len(labels)) + 0.2 * (index - (len(groups) - 1) / 2)
        spread = (centre - low, high - centre)
        axes.errorbar(centre, places, xerr=spread, fmt="os^"[index], capsize=2, label=name)
    axes.set_yticks(range(len(labels)), list(labels.values()))
    axes.set_xlabel("accuracy (%)")
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=len(groups))
    key = (
        "Accuracy is the share of recalled digits that a judge reads as the right partner. Lines "
        "are 95% intervals over repeats."
    )
    title, number = "Accuracy of recall, by training set", "Wang and Silver's Figure 11"
    save_figure(figure, path, Caption(title, [key], number=number))


def _show_row(axes: Axes, tiles: NDArray[np.float32]) -> None:
    # A template's white strokes touch its edge, and would merge with the page without a frame.
    show_tiles(axes, np.pad(tiles, ((0, 0), (1, 1), (1, 1))), len(tiles))
