"""Products that skip zeros, where those are most of the input.

Digits, samples of binary units and dropped-out activations are all like that.
"""

from typing import Any

import numpy as np
from numpy import float32

from crosswire.compute.cpu.jit import helper
from crosswire.compute.cpu.matrices import aligned, copy, transpose
from crosswire.compute.cpu.scalars import ONE
from crosswire.compute.cpu.tiles import LANES, SQUARE, tile

STRIP = 8 * LANES
# The rows of a strip are read at random, so this many floats of it should fit the innermost cache.
_STRIP_IN_CACHE = 8192
# A product that skips zeros runs at a little over half the rate of one that does not.
_MOST_NONZERO = 0.55
_ROWS_COUNTED = 16

_sparse_tile = tile(1, 8)


@helper
def is_sparse(matrix: Any) -> bool:
    """Judged by some evenly spaced rows. Either answer gives a right product."""
    rows, nonzero = range(0, len(matrix), 1 + len(matrix) // _ROWS_COUNTED), 0
    for row in rows:
        values = matrix[row]
        for place in range(len(values)):
            nonzero += values[place] != 0
    return bool(nonzero < _MOST_NONZERO * len(rows) * matrix.shape[1])


@helper
def compress(matrix: Any) -> tuple[Any, Any, Any]:
    """For each row: its nonzero values, their columns, and how many they are."""
    values, picks = np.empty(matrix.shape, float32), np.empty(matrix.shape, np.int32)
    counts = np.empty(len(matrix), np.intp)
    for row in range(len(matrix)):
        count, own_values, own_picks = np.uintp(0), values[row], picks[row]
        for column in range(matrix.shape[1]):
            value = matrix[row, column]
            own_values[count], own_picks[count] = value, column
            count += np.uintp(value != 0)
        counts[row] = count
    return values, picks, counts


@helper
def sparse_product(
    c: Any, compressed: tuple[Any, Any, Any], b: Any, scale: Any, keep: bool
) -> None:
    """As `product`, over the whole strips of b."""
    values, picks, counts = compressed
    for column in range(0, b.shape[1] - STRIP + 1, STRIP):
        for row in range(len(values)):
            _sparse_tile(c, values, b, scale, keep, row, column, picks[row, : counts[row]])


@helper
def room_for_a_strip() -> Any:
    return aligned(_STRIP_IN_CACHE // STRIP, STRIP)


@helper
def multiply_sparse(sums: Any, inputs: Any, weights: Any, transposed: bool, strip: Any) -> None:
    """As `multiply`. `sums` has room for whole strips."""
    for top in range(0, inputs.shape[1], len(strip)):
        end = min(top + len(strip), inputs.shape[1])
        compressed = compress(inputs[:, top:end])
        for first in range(0, weights.shape[0 if transposed else 1], STRIP):
            if transposed:
                part = weights[first : first + STRIP, top:end]
                # Whole squares would read past the end of the weights.
                down, across = len(part) // SQUARE * SQUARE, (end - top) // SQUARE * SQUARE
                transpose(strip, part, down, across, 0)
                for row in range(len(part)):
                    for column in range(across if row < down else 0, end - top):
                        strip[column, row] = part[row, column]
            else:
                for row in range(top, end):
                    copy(strip[row - top], weights[row, first : first + STRIP])
            sparse_product(sums[:, first:], compressed, strip, ONE, top > 0)


def in_strips(weights: Any) -> Any:
    """Weights that will not change, cut once into the strips that `multiply_sparse` would copy."""
    height = _STRIP_IN_CACHE // STRIP
    whole = np.pad(weights, [(0, -len(weights) % height), (0, -weights.shape[1] % STRIP)])
    cut = whole.reshape(-1, height, whole.shape[1] // STRIP, STRIP).swapaxes(1, 2)
    strips = aligned(*whole.shape).reshape(cut.shape)
    strips[...] = cut
    return strips


@helper
def multiply_strips(sums: Any, inputs: Any, strips: Any) -> None:
    height = strips.shape[2]
    for band in range(len(strips)):
        compressed = compress(inputs[:, band * height : (band + 1) * height])
        for strip in range(strips.shape[1]):
            sparse_product(sums[:, strip * STRIP :], compressed, strips[band, strip], ONE, band > 0)
