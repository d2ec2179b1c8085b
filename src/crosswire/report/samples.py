"""Figures 4 and 5: what the networks are given."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from crosswire.data.layout import Layout
from crosswire.report.captions import Caption
from crosswire.report.style import COLOURS, new_figure, panels, save_figure, show_tiles

_SHEET_SIDE = 10
_MOST_TRACES, _MOST_CHANNELS = 36, 8


def show_samples(axes: Axes, rows: NDArray[Any], layout: Layout) -> None:
    """A sheet of samples with values in [0, 1]: pictures as pictures, and traces as lines."""
    planes = layout.planes(rows)
    if not layout.is_trace:
        coloured = planes.shape[1] == 3 and not layout.channels[1:]
        # Other channels, such as sensors' spectrograms, lie one above the other.
        tiles = np.moveaxis(planes, 1, -1) if coloured else np.hstack(list(planes.swapaxes(0, 1)))
        return show_tiles(axes, tiles, math.isqrt(len(tiles) - 1) + 1)
    traces = planes[:_MOST_TRACES, :_MOST_CHANNELS, 0]
    columns, time = math.isqrt(len(traces) - 1) + 1, np.linspace(0, 0.9, traces.shape[2])
    for place, channels in enumerate(traces):
        down, across = divmod(place, columns)
        axes.set_prop_cycle(color=COLOURS)
        axes.plot(across + time, 0.9 * channels.T - down, linewidth=0.6)
    axes.set(xticks=[], yticks=[])


def _stretched(values: NDArray[Any], axis: int | None = None) -> NDArray[Any]:
    """The lowest value becomes 0 and the highest 1."""
    low, spread = values.min(axis, keepdims=True), np.ptp(values, axis, keepdims=True)
    return np.asarray((values - low) / np.where(spread, spread, 1))


def draw_patches(path: Path, folders: Mapping[str, Path]) -> None:
    """Figure 5: training patches, evenly spread over each data set."""
    figure, sheets = panels(len(folders), side=4)
    for axes, (name, folder) in zip(sheets, folders.items(), strict=True):
        rows = np.load(folder / "train.npy", mmap_mode="r")
        chosen = np.unique(np.linspace(0, len(rows) - 1, _SHEET_SIDE**2, dtype=int))
        layout = Layout.load(folder)
        show_samples(axes, _stretched(rows[chosen], 1 if layout.is_trace else None), layout)
        axes.set_title(name)
    key = (
        "Patches from all over each training split, from the darkest value shown to the lightest. "
        "In a spectrogram, time runs to the right and frequency upwards."
    )
    save_figure(
        figure, path, Caption("Training patches before whitening", [key], number="Figure 5")
    )


def draw_preparation(path: Path, folders: Mapping[str, Path]) -> None:
    """Figure 4: one example of each data set, from its source to a vector."""
    figure = new_figure(9, 2.3 * len(folders))
    grid = figure.subplots(len(folders), 3, squeeze=False, width_ratios=[3, 2, 4])
    for (source, patch, vector), (name, folder) in zip(grid, folders.items(), strict=True):
        with np.load(folder / "example.npz") as example:
            _draw_source(source, name, example)
            row, is_audio = example["patch"], "waveform" in example
        layout = Layout.load(folder)
        show_samples(patch, _stretched(row[None]), layout)
        patch.set_title(f"Patch, {' x '.join(map(str, layout.shape))}")
        if is_audio:
            patch.set(xlabel="Time", ylabel="Log frequency")
        vector.plot(row, linewidth=0.5)
        vector.set(title=f"Vector of {len(row)} values", xlabel="Input unit", ylabel="Value")
    key = (
        "One training example of each data set. A photo is cropped at the marked square and "
        "resized; a stretch of sound becomes a log spectrogram. The patch is then read row by row "
        "into the vector that a network is given."
    )
    save_figure(figure, path, Caption("From a file to a vector", [key], number="Figure 4"))


def _draw_source(axes: Axes, name: str, example: Mapping[str, NDArray[Any]]) -> None:
    axes.set_title(name)
    if "waveform" in example:
        waveform = example["waveform"]
        axes.plot(1000 * np.arange(len(waveform)) / example["rate"], waveform, linewidth=0.4)
        axes.set(xlabel="Time (ms)", ylabel="Amplitude")
        return
    if "traces" in example:
        axes.plot(example["traces"][:_MOST_CHANNELS].T, linewidth=0.6)
        axes.set(xlabel="Moment", ylabel="Value in the file")
        return
    axes.set_axis_off()
    if "picture" in example:
        left, top, width, height = example["box"]
        axes.imshow(example["picture"], cmap="gray", vmin=0, vmax=1)
        axes.add_patch(Rectangle((left, top), width, height, fill=False, ec=COLOURS[1], lw=2))
    else:
        axes.text(0.5, 0.5, "Given as rows", ha="center", va="center")
