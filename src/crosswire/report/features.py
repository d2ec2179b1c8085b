"""Figures 3 and 9, and the upper layers' features: weights drawn as patches."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from crosswire import compute
from crosswire.data.layout import Layout
from crosswire.data.whitening import Whitener
from crosswire.report.captions import Caption
from crosswire.report.samples import show_samples
from crosswire.report.scores import SCHEDULE_NAMES
from crosswire.report.style import new_figure, panels, save_blank, save_figure
from crosswire.transfer.runs import load_block
from crosswire.transfer.scoring import load_split

Array = NDArray[Any]
_MOST_SAMPLES = 4000
_FIRST = (
    "Each tile is the pattern that most excites one unit: its incoming weights, with the whitening "
    "undone. Tiles have their own contrast, and undoing the whitening smooths even random weights, "
    "so count unused units from the diagnostics and not by eye."
)
_UPPER = (
    "Each tile is the sum of the features below one unit, weighted by its incoming weights. This "
    "treats the units between the layers as linear."
)


class Features(NamedTuple):
    rows: Array
    layout: Layout


def in_pixel_space(encoders: Sequence[Array], unwhiten: Callable[[Array], Array]) -> list[Array]:
    """For each layer, the direction of patch space (a row) that excites each unit most.

    It is exact for layer 1. Above it the units are taken as linear, so weights multiply.
    """
    origin = unwhiten(np.zeros((1, len(encoders[0])), dtype=np.float32))
    return [unwhiten(weights.T) - origin for weights in accumulate(encoders, np.matmul)]


def read_features(
    block: Path, prepared: Path, schedule: str, seed: int, most: int
) -> list[Features]:
    """The first `most` features of each layer of one run, which was trained on `prepared`."""
    backend = compute.select("cpu")
    learner = load_block(block).run(schedule, seed).block.learner(backend, schedule)
    maps = learner.maps(load_split(backend, prepared, "train", _MOST_SAMPLES))
    encoders = [encoder[0] for encoder, _ in maps]
    unwhiten = Whitener.load(prepared / "whitener.npz").inverse_transform
    shape = Layout.load(prepared)
    return [Features(rows[:most], shape) for rows in in_pixel_space(encoders, unwhiten)]


def draw_digit_filters(path: Path, encoder: Array, shape: tuple[int, ...]) -> None:
    figure, [axes] = panels(1, side=6)
    _show(axes, Features(encoder.T, Layout(shape, "yx")))
    key = (
        "Each tile shows one unit's incoming weights: light is positive and dark negative. This "
        "small network shows the method on familiar data, and takes no part in the experiments."
    )
    title = "Filters of a denoising autoencoder trained on digits"
    save_figure(figure, path, Caption(title, [key], number="Figure 3"))


def draw_features(
    first: Path, upper: Path, features: Mapping[str, Sequence[Features]], schedule: str, seed: int
) -> None:
    """`features` holds each model's features, layer by layer."""
    run = f"{SCHEDULE_NAMES[schedule]}, seed {seed}"
    figure, sheets = panels(len(features), side=6)
    for axes, (name, layers) in zip(sheets, features.items(), strict=True):
        _show(axes, layers[0])
        axes.set_title(name)
    save_figure(figure, first, Caption(f"Layer 1's features ({run})", [_FIRST], number="Figure 9"))

    depth = max(map(len, features.values()))
    if depth == 1:
        return save_blank(upper, "The networks have no upper layers")
    figure = new_figure(max(6, 4 * len(features)), 4 * (depth - 1))
    for column, (name, layers) in enumerate(features.items(), start=1):
        for row, layer in enumerate(layers[1:]):
            axes = figure.add_subplot(depth - 1, len(features), row * len(features) + column)
            _show(axes, layer)
            axes.set_title(f"{name}, layer {row + 2}")
    save_figure(figure, upper, Caption(f"Features of the upper layers ({run})", [_UPPER]))


def _show(axes: Axes, features: Features) -> None:
    """Give each tile its own full contrast, with zero at mid-grey."""
    peaks = np.abs(features.rows).max(axis=1, keepdims=True, initial=1e-30)
    show_samples(axes, 0.5 + 0.5 * features.rows / peaks, features.layout)
