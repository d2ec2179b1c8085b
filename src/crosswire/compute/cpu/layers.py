"""A layer's products, skipping zeros where they are most of the input.

Digits, samples of binary units and dropped-out activations are all like that.
"""

from typing import Any

import numpy as np
from numpy import float32

from crosswire.compute.cpu.jit import helper, kernel
from crosswire.compute.cpu.scalars import ONE, ZERO
from crosswire.compute.cpu.tiles import LANES, product, tile

_STRIP = 8 * LANES
_PANEL = 48
# A product that skips zeros runs at about half the rate of one that does not.
_MOST_NONZERO = 0.45
_COUNTED_AT_ONCE = 2048
# A velocity that only decays would end as a denormal, which is slow.
_AT_REST = float32(1e-30)

_sparse_tile = tile(1, 8)


@kernel
def is_sparse(matrix: Any) -> bool:
    values, nonzero, most = matrix.ravel(), 0, _MOST_NONZERO * matrix.size
    for start in range(0, len(values), _COUNTED_AT_ONCE):
        part = values[start : start + _COUNTED_AT_ONCE]
        for place in range(len(part)):
            nonzero += part[place] != 0
        if nonzero >= most:
            break
    return bool(nonzero < most)


@helper
def _compress(matrix: Any) -> tuple[Any, Any, Any]:
    """For each row: its nonzero values, their columns, and how many they are."""
    values, picks = np.empty(matrix.shape, float32), np.empty(matrix.shape, np.intp)
    counts = np.empty(len(matrix), np.intp)
    for row in range(len(matrix)):
        count = np.uintp(0)
        for column in range(matrix.shape[1]):
            value = matrix[row, column]
            values[row, count], picks[row, count] = value, column
            count += np.uintp(value != 0)
        counts[row] = count
    return values, picks, counts


@helper
def _sparse_product(
    c: Any, compressed: tuple[Any, Any, Any], b: Any, scale: Any, keep: bool
) -> None:
    """As `product`, for c and b that are whole strips wide."""
    values, picks, counts = compressed
    for column in range(0, c.shape[1] - _STRIP + 1, _STRIP):
        for row in range(len(c)):
            _sparse_tile(c, values, b, scale, keep, row, column, picks[row, : counts[row]])


@helper
def _copy(target: Any, source: Any) -> None:
    for unit in range(len(source)):
        target[unit] = source[unit]


@kernel
def sparse_product(sums: Any, inputs: Any, weights: Any, transposed: bool) -> None:
    """sums = inputs @ weights, or inputs @ weights.T. All are C-ordered."""
    compressed = _compress(inputs)
    strip = np.zeros((inputs.shape[1], _STRIP), float32)
    strip_sums = np.empty((len(sums), _STRIP), float32)
    for first in range(0, sums.shape[1], _STRIP):
        width = min(_STRIP, sums.shape[1] - first)
        for row in range(len(strip)):
            if transposed:
                for column in range(width):
                    strip[row, column] = weights[np.uintp(first + column), row]
            else:
                _copy(strip[row], weights[row, first : first + width])
        _sparse_product(strip_sums, compressed, strip, ONE, False)
        for row in range(len(sums)):
            _copy(sums[row, first:], strip_sums[row, :width])


@kernel
def move(value: Any, velocity: Any, gradient: Any, rate: Any, momentum: Any, decay: Any) -> None:
    """One update of a vector. An empty `velocity` means no momentum."""
    if len(velocity) == 0:
        for i in range(len(value)):
            value[i] -= rate * (gradient[i] + decay * value[i])
        return
    for i in range(len(value)):
        step = momentum * velocity[i] - rate * (gradient[i] + decay * value[i])
        velocity[i] = ZERO if abs(step) < _AT_REST else step
        value[i] += step


@helper
def _factors(inputs: Any, deltas: Any, width: int) -> tuple[Any, ...]:
    """One term of a gradient, with its deltas padded to `width`."""
    sparse = is_sparse(inputs)
    padded = np.zeros((len(deltas), width), float32)
    for row in range(len(deltas)):
        _copy(padded[row], deltas[row])
    return sparse, inputs, _compress(inputs[:, : inputs.shape[1] * sparse].T), padded


@kernel
def move_weights(
    weights: Any, velocity: Any, terms: tuple[Any, ...], rate: Any, momentum: Any, decay: Any
) -> None:
    """`move` against the batch's mean of inputs.T @ deltas, less that of a second pair.

    The gradient is made and spent a panel at a time, so it never leaves the cache.
    """
    rows, columns = weights.shape
    # One vector more, so that the rows do not all fall in the same cache sets.
    width = -(-columns // _STRIP) * _STRIP + LANES
    plus, minus = _factors(terms[0], terms[1], width), _factors(terms[2], terms[3], width)
    panel = np.empty((_PANEL, width), float32)
    mean = ONE / float32(len(terms[0]))
    for top in range(0, rows, _PANEL):
        end = min(top + _PANEL, rows)
        gradient = panel[: end - top]
        for subtract in range(2 if len(terms[2]) else 1):
            sparse, inputs, (values, picks, counts), deltas = minus if subtract else plus
            scale = -mean if subtract else mean
            if sparse:
                compressed = values[top:end], picks[top:end], counts[top:end]
                _sparse_product(gradient, compressed, deltas, scale, subtract == 1)
            else:
                whole_vectors = gradient[:, : -(-columns // LANES) * LANES]
                product(whole_vectors, inputs[:, top:end].T, deltas, scale, subtract == 1)
        for row in range(top, end):
            row_velocity = velocity[row * columns : (row + 1) * columns]
            move(weights[row], row_velocity, gradient[row - top], rate, momentum, decay)
