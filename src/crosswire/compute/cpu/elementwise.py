"""The primitives that need no product."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import float32, uint32

from crosswire.compute.adam import adam, adam_factors
from crosswire.compute.backend import UNITS
from crosswire.compute.cpu.jit import helper, inlined, kernel
from crosswire.compute.cpu.matrices import floats_at
from crosswire.compute.cpu.scalars import ONE, ZERO, branch, draw, sigmoid
from crosswire.compute.gelu import gate_input, value_and_slope

_LINEAR, _SIGMOID, _GELU = map(UNITS.index, ("linear", "sigmoid", "gelu"))
# A velocity that only decays would end as a denormal, which is slow.
_AT_REST = float32(1e-30)

_adam, _adam_factors = inlined(adam), inlined(adam_factors)
_gate_input, _value_and_slope = inlined(gate_input), inlined(value_and_slope)


@helper
def activate(values: Any, slopes: Any, bias: Any, activation: int) -> None:
    """Turn one sample's sums into its outputs, and note their slopes."""
    if activation == _GELU:
        for i in range(len(bias)):
            value = values[i] + bias[i]
            values[i], slopes[i] = _value_and_slope(value, sigmoid(_gate_input(value)))
    elif activation == _SIGMOID:
        for i in range(len(bias)):
            value = sigmoid(values[i] + bias[i])
            values[i], slopes[i] = value, value * (ONE - value)
    elif activation == _LINEAR:
        for i in range(len(bias)):
            values[i], slopes[i] = values[i] + bias[i], ONE
    else:
        for i in range(len(bias)):
            value = values[i] + bias[i]
            values[i], slopes[i] = ZERO if value < ZERO else value, ONE if value > ZERO else ZERO


@kernel
def apply_gelu(sums: Any, slopes: Any) -> None:
    no_bias = np.zeros(sums.shape[1], float32)
    for row in range(len(sums)):
        activate(sums[row], slopes[row], no_bias, _GELU)


@helper
def sample(states: Any, chances: Any, key: Any) -> None:
    for unit in range(len(states)):
        states[unit] = ONE if draw(key, unit) < chances[unit] else ZERO


def addresses(arrays: Sequence[Any]) -> tuple[int, ...]:
    """Of a value and its two moments, with 0 for those that it does not have."""
    if not all(array.flags.carray and array.dtype == float32 for array in arrays):
        raise ValueError("only writable, C-ordered arrays of float32 can be trained")
    return (*(array.ctypes.data for array in arrays), 0, 0, 0)[:3]


@helper
def move(arrays: Any, offset: int, gradient: Any, rule: Any) -> None:
    """Update a stretch of the arrays at these `addresses`. With two moments the rule is Adam's."""
    rate, steps, momentum, decay = rule
    value = floats_at(arrays[0] + 4 * offset, len(gradient))
    first = floats_at(arrays[1] + 4 * offset, len(gradient))
    second = floats_at(arrays[2] + 4 * offset, len(gradient))
    if arrays[2]:
        kept, rate, unbias = _adam_factors(rate, steps, decay)
        for i in range(len(value)):
            moved = _adam(value[i], first[i], second[i], gradient[i], kept, rate, unbias)
            value[i], first[i], second[i] = moved
    elif arrays[1]:
        for i in range(len(value)):
            step = momentum * first[i] - rate * (gradient[i] + decay * value[i])
            first[i] = ZERO if abs(step) < _AT_REST else step
            value[i] += step
    else:
        for i in range(len(value)):
            value[i] -= rate * (gradient[i] + decay * value[i])


@kernel
def fill_uniform(draws: Any, keys: Any, stream: int) -> None:
    for seed in range(len(draws)):
        for row in range(draws.shape[1]):
            key, values = branch(keys[seed, row], uint32(stream)), draws[seed, row]
            for unit in range(len(values)):
                values[unit] = draw(key, unit)


@inlined
def _neighbours(coordinate: Any, size: int) -> tuple[int, int, Any]:
    coordinate = min(coordinate, float32(size - 1)) if coordinate > ZERO else ZERO
    before = int(coordinate)
    return before, min(before + 1, size - 1), coordinate - float32(before)


@kernel
def interpolate(images: Any, rows: Any, columns: Any) -> Any:
    values = np.empty_like(rows)
    for index in range(len(images)):
        image = images[index]
        for point in range(rows.shape[1]):
            top, bottom, down = _neighbours(rows[index, point], image.shape[0])
            left, right, across = _neighbours(columns[index, point], image.shape[1])
            upper = image[top, left] + across * (image[top, right] - image[top, left])
            lower = image[bottom, left] + across * (image[bottom, right] - image[bottom, left])
            values[index, point] = upper + down * (lower - upper)
    return values
