"""Sources that hold no real data: pictures from two simple models of natural ones."""

import numpy as np

from crosswire.data.layout import Layout
from crosswire.data.rows import Rows, spans

_SMALLEST_SIDE, _LARGEST_SIDE = 32, 64
_LEAVES = 150
_DRAWN_AT_ONCE = 256


def generate(name: str, count: int, like: Layout) -> Rows:
    """`count` rows in the layout `like`, always the same."""
    side = int(np.clip(max(like.plane_shape[1:]), _SMALLEST_SIDE, _LARGEST_SIDE))
    draw, generator = _MODELS[name], np.random.default_rng(0)
    sizes = np.diff([*range(0, count, _DRAWN_AT_ONCE), count])
    pictures = (draw(generator, size, side).reshape(size, -1) for size in sizes.tolist())
    return np.concatenate([Layout((side, side), "yx").resize(each, like) for each in pictures])


def with_covariance_of(rows: Rows) -> Rows:
    """As many Gaussian rows with the same mean and covariance, and no other structure."""
    mean, generator = rows.mean(0, dtype=float).astype(np.float32), np.random.default_rng(0)
    root = (rows - mean) / np.float32(np.sqrt(len(rows)))
    if len(rows) > rows.shape[1]:
        variances, axes = np.linalg.eigh(root.T @ root)
        root = (axes * np.sqrt(np.maximum(variances, 0))).T
    sizes = (span.stop - span.start for span in spans(*rows.shape))
    noise = (generator.standard_normal((size, len(root)), np.float32) for size in sizes)
    return np.concatenate([mean + each @ root for each in noise])


def _dead_leaves(generator: np.random.Generator, count: int, side: int) -> Rows:
    """Grey discs that hide each other, with radii of density 1 / r^3, so alike at every scale."""
    pictures = np.repeat(generator.random(count, np.float32), side**2).reshape(count, side, side)
    places = (np.arange(side, dtype=np.float32) + 0.5) / side
    for across, down, size, grey in generator.random((_LEAVES, 4, count, 1, 1), np.float32):
        # Centres reach half a picture beyond each edge, and radii run from 0.1 to 1 picture.
        squared_radius = 1 / (100 - 99 * size)
        room = squared_radius - np.square(places[:, None] - (2 * down - 0.5))
        np.copyto(pictures, grey, where=np.square(places - (2 * across - 0.5)) < room)
    return pictures


def _pink_noise(generator: np.random.Generator, count: int, side: int) -> Rows:
    """Gaussian noise whose amplitude falls as 1 / frequency, cut from a field twice as wide."""
    frequencies = np.hypot(np.fft.fftfreq(2 * side)[:, None], np.fft.rfftfreq(2 * side))
    gains = 1 / np.maximum(frequencies, frequencies[0, 1], dtype=np.float32)
    white = generator.standard_normal((count, 2 * side, 2 * side), np.float32)
    return np.asarray(np.fft.irfft2(np.fft.rfft2(white) * gains)[:, :side, :side], np.float32)


_MODELS = {"dead_leaves": _dead_leaves, "pink_noise": _pink_noise}
