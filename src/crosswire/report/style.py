"""The look that all figures share, and how they are saved. Importing this sets Matplotlib up."""

import io
import re
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from crosswire.report.captions import Caption, write_for_page
from crosswire.report.fonts import cover_every_character
from crosswire.storage import atomic

# Okabe and Ito's palette, which stays distinct under the common colour-vision deficiencies.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
GREY = "#666666"
DIVERGING = "PuOr"

matplotlib.rcParams.update(
    {
        "axes.formatter.useoffset": False,
        "axes.prop_cycle": f"cycler(color={COLOURS})",
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": 10,
        "figure.titlesize": 11,
        "font.size": 9,
        "legend.frameon": False,
        "savefig.dpi": 150,
        "svg.fonttype": "none",  # text that can be searched, in any script
    }
)


def new_figure(width: float, height: float) -> Figure:
    """A figure of this size in inches, which needs neither pyplot nor a display."""
    return Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: Figure, path: Path, caption: Caption) -> None:
    """Write `path` as .png, as .pdf and for the page. No date makes equal figures differ."""
    # Journals refuse Type 3 fonts, but most fonts for other scripts cannot be embedded as Type 42.
    kind = 3 if cover_every_character(figure) else 42
    title, words = caption.title, " ".join(caption.key)
    for suffix, metadata in (
        (".png", {"Title": title, "Description": words}),
        (".pdf", {"Title": title, "Subject": words, "CreationDate": None}),
    ):
        with (
            atomic(path.with_suffix(suffix)) as partial,
            matplotlib.rc_context({"pdf.fonttype": kind}),
        ):
            figure.savefig(partial, metadata=metadata)
        figure.set_layout_engine("none")  # laid out once
    write_for_page(path, caption, svg=_svg(figure, title))


def _svg(figure: Figure, salt: str) -> str:
    """An element for a page, in which no two figures may share an id."""
    text = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": salt}):
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    svg = text.getvalue()
    # Nothing refers to the id of a group or of an image.
    return re.sub(r'(<(?:g|image)\b[^>]*?) id="[^"]*"', r"\1", svg[svg.index("<svg") :])


def save_blank(path: Path, reason: str) -> None:
    """Stand in for a figure that this study cannot have, so that no older one is left behind."""
    figure = new_figure(6, 0.5)
    figure.suptitle(reason)
    save_figure(figure, path, Caption(reason))
    write_for_page(path, Caption(reason))  # with nothing to show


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
    figure = new_figure(max(6, side * columns), (side + 0.2) * rows)
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
