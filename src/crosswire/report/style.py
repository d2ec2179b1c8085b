"""The look that all figures share, and how they are saved. Importing this sets Matplotlib up."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from crosswire.storage import atomic

# Okabe and Ito's palette, which stays distinct under the common colour-vision deficiencies.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
GREY = "#666666"
DIVERGING = "PuOr"

matplotlib.rcParams.update(
    {
        "axes.prop_cycle": f"cycler(color={COLOURS})",
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": 10,
        "figure.titlesize": 11,
        "font.size": 9,
        "legend.frameon": False,
        "pdf.fonttype": 42,  # journals refuse Type 3 fonts
        "savefig.dpi": 150,
    }
)


def new_figure(width: float, height: float) -> Figure:
    """A figure of this size in inches, which needs neither pyplot nor a display."""
    return Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: Figure, path: Path) -> None:
    """Write `path` as .png and as .pdf, without a date, so that equal figures are equal files."""
    for suffix, metadata in ((".png", {}), (".pdf", {"CreationDate": None})):
        with atomic(path.with_suffix(suffix)) as partial:
            figure.savefig(partial, metadata=metadata)


def save_blank(path: Path, reason: str) -> None:
    """Stand in for a figure that this study cannot have, so that no older one is left behind."""
    figure = new_figure(6, 0.5)
    figure.suptitle(reason)
    save_figure(figure, path)


def show_tiles(axes: Axes, tiles: NDArray[Any], columns: int) -> None:
    """Draw `tiles` (count, height, width), or in colour with a last axis of 3, with gaps."""
    count, height, width, *colours = tiles.shape
    rows = -(-count // columns)
    cells = np.full((rows * columns, height + 1, width + 1, *colours), 1.0 if colours else np.nan)
    cells[:count, :height, :width] = tiles
    sheet = np.vstack([np.hstack(list(row)) for row in np.split(cells, rows)])
    axes.imshow(sheet[:-1, :-1], cmap="gray", vmin=0, vmax=1, interpolation="none")
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)


def panels(count: int, side: float, columns: int = 3) -> tuple[Figure, list[Axes]]:
    """A figure of `count` square panels of `side` inches, at most `columns` to a row."""
    rows, columns = -(-count // columns), min(count, columns)
    figure = new_figure(max(6, side * columns), 0.3 + (side + 0.2) * rows)
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
