"""What a channel senses, and the random variations that leave its meaning alone."""

from collections.abc import Callable
from functools import cache, partial
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosswire.compute.backend import Array, Backend
from crosswire.data.layout import Layout
from crosswire.data.rows import Rows
from crosswire.data.units import mean_and_spread
from crosswire.models.feedforward import Distortion

# The first three are the digit studies' own. A `path` is a pen's, as x, y and perhaps a flag.
Kind = Literal["writing", "template", "speech", "picture", "sound", "path", "values"]
Shape = tuple[int, ...]

_CHUNK = 250  # pictures distorted at once on a CPU: their coordinates then stay in its cache


class Sense(NamedTuple):
    name: str
    kind: Kind
    shape: Shape
    spread: float = 1  # of its values around their means, in the training rows
    axes: str = "yx"  # as a `Layout` has them

    @classmethod
    def of(cls, name: str, layout: Layout, rows: Rows, heard: bool = False) -> "Sense":
        """For any data set. `heard` says that its rows are the spectrograms of recordings."""
        shape, axes = layout.shape, layout.axes
        kind: Kind = "values"
        if axes in ("yx", "s"):
            kind, shape, axes = "sound" if heard else "picture", layout.plane_shape[1:], "yx"
        elif axes == "tc" and (shape[1] == 2 or (shape[1] == 3 and _is_flag(rows[:, 2::3]))):
            kind = "path"
        return cls(name, kind, shape, mean_and_spread(rows)[1], axes)

    def distortion(self, backend: Backend) -> Distortion:
        vary = _VARIATIONS.get(self.kind, partial(_jitter, spread=self.spread))

        def distort(inputs: Array, keys: Array, strength: float) -> Array:
            rows = inputs.reshape(1, -1, inputs.shape[2])
            row_keys = backend.row_keys(keys, inputs.shape[1]).reshape(1, -1)
            chunk = _CHUNK if backend.name == "cpu" else rows.shape[1]
            varied = backend.xp.empty_like(rows)
            for start in range(0, rows.shape[1], chunk):
                part = np.s_[:, start : start + chunk]
                varied[part] = vary(backend, rows[part], self.shape, row_keys[part], strength)
            return varied.reshape(inputs.shape)

        return distort


def _warp(backend: Backend, rows: Array, shape: Shape, keys: Array, strength: float) -> Array:
    """Another hand: a small shift, linear map and elastic bend."""
    blend = _blender(backend, keys, strength)
    fields = _bends(shape)
    return _displace(backend, rows, shape, blend(fields, 0), blend(fields, 1))


def _flip(backend: Backend, rows: Array, shape: Shape, keys: Array, strength: float) -> Array:
    """More of the same noise: 5% of the bits flip at strength 1."""
    return abs(rows - (backend.uniform(keys, rows.shape[2]) < 0.05 * strength))


def _revoice(backend: Backend, rows: Array, shape: Shape, keys: Array, strength: float) -> Array:
    """Another voice and microphone: shifted bands, uneven pace, other dynamics and colouring."""
    blend = _blender(backend, keys, strength)
    by_band, by_frame = _cosines(shape)
    rows = _displace(backend, rows, shape, blend(by_band[:3], 0), blend(3 * by_frame[:4], 1))
    return rows + (rows - 1) * blend(0.3 * by_band[:1], 2) + blend(0.12 * by_band, 3)


def _jitter(
    backend: Backend, rows: Array, shape: Shape, keys: Array, strength: float, spread: float
) -> Array:
    """Where nothing is known of the sense: noise, of half the values' spread at strength 1."""
    return rows + np.float32(0.5 * strength * spread) * backend.normal(keys, rows.shape[2])


_VARIATIONS: dict[Kind, Callable[..., Array]] = {
    **{"writing": _warp, "picture": _warp, "template": _flip},
    **{"speech": _revoice, "sound": _revoice},
}


def _is_flag(values: Rows) -> bool:
    return bool(np.isin(values, (0, 1)).mean() > 0.8)


def _blender(
    backend: Backend, keys: Array, strength: float
) -> Callable[[NDArray[np.float64], int], Array]:
    """For each key, a sum of (count, pixels) fields with weights uniform in +-strength."""

    def blend(fields: NDArray[np.float64], stream: int) -> Array:
        weights = (2 * backend.uniform(keys, len(fields), stream) - 1) * strength
        return backend.dense(weights, backend.array(fields[None]))

    return blend


def _displace(backend: Backend, rows: Array, shape: Shape, down: Array, across: Array) -> Array:
    y, x = backend.array(np.indices(shape).reshape(2, -1))
    return backend.interpolate(rows.reshape(-1, *shape), y + down[0], x + across[0])[None]


@cache
def _bends(shape: Shape) -> NDArray[np.float64]:
    """Displacements in pixels: a constant, two ramps and a 5 x 5 grid of bumps."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in shape), indexing="ij")
    knots = np.linspace(-1, 1, 5)
    bumps = [np.exp(-((y - i) ** 2 + (x - j) ** 2) / 0.175) for i in knots for j in knots]
    fields = np.array([np.ones(shape), 1.35 * y, 1.35 * x, *bumps])
    return fields.reshape(len(fields), -1) * 1.5 * max(shape) / 28


@cache
def _cosines(shape: Shape) -> NDArray[np.float64]:
    """The six slowest cosines down the picture, and across it."""
    places = np.indices(shape).reshape(2, 1, -1) / np.reshape(shape, (2, 1, 1))
    return np.asarray(np.cos(np.pi * np.arange(6)[:, None] * places))
