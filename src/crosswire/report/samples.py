"""Figures 4 and 5: what the networks are given."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from crosswire.report.style import COLOURS, new_figure, panels, save_figure, show_tiles

_SHEET_SIDE = 10


def as_tiles(rows: NDArray[Any]) -> NDArray[np.float64]:
    """Fold rows into squares, padded with NaN if need be."""
    count, width = rows.shape
    side = math.isqrt(width - 1) + 1
    tiles = np.full((count, side * side), np.nan)
    tiles[:, :width] = rows
    return tiles.reshape(count, side, side)


def _stretched(values: NDArray[Any]) -> NDArray[Any]:
    """The lowest value becomes 0 and the highest 1."""
    low, high = np.nanmin(values), np.nanmax(values)
    return np.asarray((values - low) / ((high - low) or 1))


def draw_patches(path: Path, folders: Mapping[str, Path]) -> None:
    """Figure 5: training patches, evenly spread over each data set."""
    figure, sheets = panels(len(folders), side=4)
    figure.suptitle("Figure 5. Training patches before whitening")
    for axes, (name, folder) in zip(sheets, folders.items(), strict=True):
        rows = np.load(folder / "train.npy", mmap_mode="r")
        chosen = np.unique(np.linspace(0, len(rows) - 1, _SHEET_SIDE**2, dtype=int))
        show_tiles(axes, _stretched(as_tiles(rows[chosen])), _SHEET_SIDE)
        axes.set_title(name)
    save_figure(figure, path)


def draw_preparation(path: Path, folders: Mapping[str, Path]) -> None:
    """Figure 4: one example of each data set, from its source to a vector."""
    figure = new_figure(9, 0.4 + 2.3 * len(folders))
    figure.suptitle("Figure 4. From a source to a vector")
    grid = figure.subplots(len(folders), 3, squeeze=False, width_ratios=[3, 2, 4])
    for (source, patch, vector), (name, folder) in zip(grid, folders.items(), strict=True):
        with np.load(folder / "example.npz") as example:
            _draw_source(source, name, example)
            row, is_audio = example["patch"], "waveform" in example
        tile = as_tiles(row[None])
        show_tiles(patch, _stretched(tile), 1)
        patch.set_title("Patch, {0} x {0}".format(tile.shape[1]))
        if is_audio:
            patch.set(xlabel="Time", ylabel="Log frequency")
        vector.plot(row, linewidth=0.5)
        vector.set(title=f"Vector of {len(row)} values", xlabel="Input unit", ylabel="Value")
    save_figure(figure, path)


def _draw_source(axes: Axes, name: str, example: Mapping[str, NDArray[Any]]) -> None:
    axes.set_title(name)
    if "waveform" in example:
        waveform = example["waveform"]
        axes.plot(1000 * np.arange(len(waveform)) / example["rate"], waveform, linewidth=0.4)
        axes.set(xlabel="Time (ms)", ylabel="Amplitude")
        return
    axes.set_axis_off()
    if "picture" in example:
        left, top, width, height = example["box"]
        axes.imshow(example["picture"], cmap="gray", vmin=0, vmax=1)
        axes.add_patch(Rectangle((left, top), width, height, fill=False, ec=COLOURS[1], lw=2))
    else:
        axes.text(0.5, 0.5, "Given as rows", ha="center", va="center")
