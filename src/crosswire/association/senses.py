"""What a channel senses, and the random variations that leave its meaning alone."""

from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosswire.compute.backend import Array, Backend
from crosswire.models.feedforward import Distortion

Kind = Literal["writing", "template", "speech"]
Shape = tuple[int, int]

_CHUNK = 250  # pictures distorted at once on a CPU: their coordinates then stay in its cache


class Sense(NamedTuple):
    name: str
    kind: Kind
    shape: Shape

    def distortion(self, backend: Backend) -> Distortion:
        vary = {"writing": _warp, "template": _flip, "speech": _revoice}[self.kind]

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
