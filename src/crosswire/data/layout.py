"""The shape of a data set's samples, what its axes mean, and how to bring them to another's."""

import json
from collections.abc import Sequence
from math import isqrt, prod
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from crosswire.data.rows import Rows
from crosswire.storage import write_text

LAYOUT_FILE = "layout.json"
_MOST_COLOURS, _SMALLEST_FOLDED = 4, 8
_LONG_FOR_ITS_WIDTH = 8


class Layout(NamedTuple):
    """`axes` has a letter for each axis: c for channels, t for time, y and x for a picture's.

    A flat row that folds into a square picture has the one axis s.
    """

    shape: tuple[int, ...]
    axes: str
    channels: tuple[str, ...] = ()
    # If standardised, a channel's values are (value - centre) / spread.
    centre: tuple[float, ...] = ()
    spread: tuple[float, ...] = ()

    @classmethod
    def guess(cls, shape: tuple[int, ...], rows: Rows) -> Self:
        """For an array, which does not say what its axes are. `rows` are some of its samples."""
        if len(shape) == 1:
            return cls(shape, "s" if _is_folded_picture(rows, isqrt(shape[0])) else "t")
        if len(shape) == 2:
            if max(shape) < _LONG_FOR_ITS_WIDTH * min(shape):
                return cls(shape, "yx")
            return cls(shape, "ct" if shape[0] < shape[1] else "tc")
        if len(shape) == 3 and shape[2] <= _MOST_COLOURS < shape[0]:
            return cls(shape, "yxc")
        return cls.of_picture(shape)

    @classmethod
    def of_picture(cls, shape: Sequence[int]) -> Self:
        """Channels come first, where there are any."""
        return cls(tuple(shape), "yx"[-len(shape) :].rjust(len(shape), "c"))

    @classmethod
    def load(cls, folder: Path) -> Self:
        shape, axes, *more = json.loads((folder / LAYOUT_FILE).read_bytes()).values()
        return cls(tuple(shape), axes, *map(tuple, more))

    def save(self, folder: Path) -> None:
        write_text(folder / LAYOUT_FILE, json.dumps(self._asdict()))

    @property
    def is_trace(self) -> bool:
        return "t" in self.axes

    @property
    def sizes(self) -> list[tuple[str, int]]:
        """Each axis's letter and length, with a square unfolded."""
        if self.axes == "s":
            return [(axis, isqrt(self.shape[0])) for axis in "yx"]
        return list(zip(self.axes, self.shape, strict=True))

    @property
    def plane_shape(self) -> tuple[int, int, int]:
        """Channels, height and width. A trace is one value high."""
        sizes = [(axis.replace("t", "x"), size) for axis, size in self.sizes]
        channels, height, width = (prod(n for a, n in sizes if a == axis) for axis in "cyx")
        return channels, height, width

    def planes(self, rows: NDArray[Any]) -> NDArray[Any]:
        """(samples, *plane_shape), from flat rows."""
        samples = rows.reshape(len(rows), *self.shape)
        if self.axes.endswith("c"):
            samples = np.moveaxis(samples, -1, 1)
        return samples.reshape(len(rows), *self.plane_shape)

    def rows(self, planes: NDArray[Any]) -> NDArray[Any]:
        """The inverse of `planes`."""
        samples = np.moveaxis(planes, 1, -1) if self.axes.endswith("c") else planes
        return samples.reshape(len(planes), -1)

    def resize(self, rows: Rows, like: "Layout") -> Rows:
        """`rows` in the layout `like`. Beside a picture, a trace is one with a line a channel."""
        planes, (channels, height, width) = self.planes(rows), like.plane_shape
        if self.is_trace and not like.is_trace:
            planes = planes.swapaxes(1, 2)
        elif like.is_trace and not self.is_trace:
            channels, height = 1, channels
        if channels == 1 and not self.is_trace:
            planes = planes.mean(1, keepdims=True)
        planes = planes[:, np.arange(channels) % planes.shape[1]]
        planes = resampler(planes.shape[2], height) @ planes @ resampler(planes.shape[3], width).T
        return np.asarray(like.rows(planes.reshape(len(rows), *like.plane_shape)), np.float32)


def fits(shape: Sequence[int], other: Sequence[int]) -> bool:
    """Whether networks for one shape take the other unresized, as they do a flat row as wide."""
    return shape == other or (prod(shape) == prod(other) and 1 in (len(shape), len(other)))


def resampler(size: int, new_size: int) -> NDArray[np.float32]:
    """(new_size, size): linear interpolation, which averages where it shrinks."""
    step = size / new_size
    distances = np.arange(size) + 0.5 - (np.arange(new_size)[:, None] + 0.5) * step
    weights = np.maximum(0, 1 - abs(distances) / max(step, 1))
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)


def _is_folded_picture(rows: Rows, side: int) -> bool:
    """In a picture, the value a line further on is more alike than that half a line further on."""
    if side < _SMALLEST_FOLDED or side**2 != rows.shape[1]:
        return False
    line, half = (
        np.square(rows[:, n:] - rows[:, :-n], dtype=float).mean() for n in (side, side // 2)
    )
    return bool(line < 0.9 * half)
