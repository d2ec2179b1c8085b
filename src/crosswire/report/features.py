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
from crosswire.report.samples import show_samples
from crosswire.report.scores import SCHEDULE_NAMES
from crosswire.report.style import new_figure, panels, save_blank, save_figure
from crosswire.transfer.runs import load_block
from crosswire.transfer.scoring import load_split

Array = NDArray[Any]
_MOST_SAMPLES = 4000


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
    figure.suptitle("Figure 3. Filters of a denoising autoencoder trained on digits")
    _show(axes, Features(encoder.T, Layout(shape, "yx")))
    save_figure(figure, path)


def draw_features(
    first: Path, upper: Path, features: Mapping[str, Sequence[Features]], schedule: str, seed: int
) -> None:
    """`features` holds each model's features, layer by layer."""
    run = f"{SCHEDULE_NAMES[schedule]}, seed {seed}"
    figure, sheets = panels(len(features), side=6)
    figure.suptitle(f"Figure 9. Layer 1's features ({run})")
    for axes, (name, layers) in zip(sheets, features.items(), strict=True):
        _show(axes, layers[0])
        axes.set_title(name)
    save_figure(figure, first)

    depth = max(map(len, features.values()))
    if depth == 1:
        return save_blank(upper, "The networks have no upper layers")
    figure = new_figure(max(6, 4 * len(features)), 0.5 + 4 * (depth - 1))
    figure.suptitle(f"Features of the upper layers ({run})")
    for column, (name, layers) in enumerate(features.items(), start=1):
        for row, layer in enumerate(layers[1:]):
            axes = figure.add_subplot(depth - 1, len(features), row * len(features) + column)
            _show(axes, layer)
            axes.set_title(f"{name}, layer {row + 2}")
    save_figure(figure, upper)


def _show(axes: Axes, features: Features) -> None:
    """Give each tile its own full contrast, with zero at mid-grey."""
    peaks = np.abs(features.rows).max(axis=1, keepdims=True, initial=1e-30)
    show_samples(axes, 0.5 + 0.5 * features.rows / peaks, features.layout)
