"""Fingerprints by which a picture is known again in another format, size or quarter turn."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosswire.data.rows import spans
from crosswire.data.sources import Unusable

Fingerprints = NDArray[np.float16]  # a row holds an outline, and then its tolerance

_CELLS = 32  # along each side of a picture
_SIDE = _CELLS // 2  # of an outline

# Distances are root mean squares, in units of the picture's own standard deviation.
_LEAST_TOLERANCE, _MOST_TOLERANCE = 0.04, 0.25
_DETAIL_SHARE, _DETAIL_FLOOR = 0.6, 0.015
# What lossy coding does to a cell, as a share of white: at least, and if it is a single pixel.
_CELL_NOISE, _PIXEL_NOISE = 1.5 / 255, 16 / 255

_SORTS = 16  # of the outlines, and as many of their details
_NEIGHBOURS = 4
_MOST_DIFFERING_BITS = 16  # of 64


def fingerprint(pixels: NDArray[Any], white: float) -> Fingerprints:
    """A picture's outline, and how far from it the outline of a copy may lie.

    The outline is the picture shrunk to cells of mean 0 and variance 1, and summed over its four
    quarter turns, because saving in another format often drops the tag that turns it upright.
    """
    if pixels.min() == pixels.max():
        raise Unusable("blank")
    cells = _shrunk(pixels) / white
    cells -= cells.mean()
    contrast = max(float(cells.std()), 1e-7)
    half = cells[:_SIDE] + cells[::-1, ::-1][:_SIDE]
    outline = (half[:, :_SIDE] + np.rot90(half[:, _SIDE:])) / (2 * contrast)
    noise = max(_CELL_NOISE, _PIXEL_NOISE * _CELLS / pixels.size**0.5)
    tolerance = min(_LEAST_TOLERANCE + noise / contrast, _MOST_TOLERANCE)
    return np.append(outline, tolerance).astype(np.float16)


def picture_groups(fingerprints: Fingerprints) -> NDArray[np.intp]:
    """For each fingerprint, the position of the first that shows the same picture."""
    groups = np.arange(len(fingerprints))
    for first, second in _candidates(fingerprints):
        apart = groups[first] != groups[second]
        first, second = first[apart], second[apart]
        alike = np.zeros(len(first), bool)
        for span in spans(len(first), _SIDE**2):
            alike[span] = _alike(fingerprints[first[span]], fingerprints[second[span]])
        if alike.any():
            groups = _joined(groups, first[alike], second[alike])
    return groups


def _shrunk(pixels: NDArray[Any]) -> NDArray[np.float32]:
    # Adding up neighbouring lines first is cheaper than the product, and rounds nothing away.
    height, width = pixels.shape
    step = max(1, height // (8 * _CELLS))
    lines = pixels[: height - height % step].reshape(-1, step, width).sum(axis=1, dtype=np.float32)
    return np.asarray(_cell_weights(height, step) @ lines @ _cell_weights(width, 1).T / step)


@lru_cache(maxsize=64)
def _cell_weights(length: int, step: int) -> NDArray[np.float32]:
    """A triangular filter from sums of `step` pixels to cells: (cells, length // step)."""
    places = (np.arange(length // step) + 0.5) * step * _CELLS / length
    distances = np.abs(places - np.arange(0.5, _CELLS)[:, None]) / max(1, _CELLS / length)
    weights = np.maximum(0, 1 - distances)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def _views(fingerprints: Fingerprints) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Outlines, and their details: what is left without margins, lines of text and shading."""
    outlines = fingerprints[:, :-1].astype(np.float32)
    details = np.diff(np.diff(outlines.reshape(-1, _SIDE, _SIDE), axis=1), axis=2) / 2
    return outlines, details.reshape(len(outlines), -1).astype(np.float32, copy=False)


def _alike(first: Fingerprints, second: Fingerprints) -> NDArray[np.bool_]:
    """Pages of one book or frames of one microscope share an outline, but not its detail."""

    def power(values: NDArray[np.float32]) -> Any:
        return np.square(values).mean(axis=1)

    (outline, detail), (other_outline, other_detail) = _views(first), _views(second)
    tolerance = np.maximum(first[:, -1], second[:, -1])
    allowed = _DETAIL_SHARE**2 * (power(detail) + power(other_detail)) / 2 + _DETAIL_FLOOR**2
    return np.asarray(
        (power(outline - other_outline) <= tolerance**2) & (power(detail - other_detail) <= allowed)
    )


def _candidates(fingerprints: Fingerprints) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """Pairs worth comparing, without looking at all pairs.

    A code says on which side of 64 random planes a picture lies. Copies have nearly equal codes,
    so under some of many such codes they are sorted next to each other.
    """
    generator = np.random.default_rng(0)
    planes = [
        generator.random((side**2, 64 * _SORTS), np.float32) - 0.5 for side in (_SIDE, _SIDE - 1)
    ]
    codes = np.empty((len(fingerprints), 2 * _SORTS), np.uint64)
    for span in spans(len(fingerprints), 64 * _SORTS):
        views = zip(_views(fingerprints[span]), planes, strict=True)
        sides = np.hstack([view @ normals > 0 for view, normals in views])
        codes[span] = np.packbits(sides, axis=1).view(">u8")
    for code in codes.T:
        order = np.argsort(code, kind="stable")
        ranked = code[order]
        for gap in range(1, _NEIGHBOURS + 1):
            near = np.bitwise_count(ranked[gap:] ^ ranked[:-gap]) <= _MOST_DIFFERING_BITS
            yield order[:-gap][near], order[gap:][near]


def _joined(
    groups: NDArray[np.intp], first: NDArray[np.intp], second: NDArray[np.intp]
) -> NDArray[np.intp]:
    # Slow to load, and not needed for a source without copies.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first)), (groups[first], groups[second])), (len(groups),) * 2)
    labels = connected_components(links, directed=False)[1][groups]
    _, firsts, places = np.unique(labels, return_index=True, return_inverse=True)
    return firsts[places]
