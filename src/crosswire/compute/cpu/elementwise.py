"""The primitives that need no product."""

from typing import Any

import numpy as np
from numpy import float32, uint32

from crosswire.compute.adam import adam, adam_factors
from crosswire.compute.backend import ACTIVATIONS
from crosswire.compute.cpu.jit import inlined, kernel
from crosswire.compute.cpu.scalars import ZERO, branch, draw, sigmoid
from crosswire.compute.gelu import gate_input, value_and_slope

_SIGMOID, _RELU = ACTIVATIONS.index("sigmoid"), ACTIVATIONS.index("relu")
_adam, _adam_factors = inlined(adam), inlined(adam_factors)
_gate_input, _value_and_slope = inlined(gate_input), inlined(value_and_slope)


@kernel
def activate(sums: Any, bias: Any, activation: int) -> None:
    for seed in range(len(sums)):
        offsets = bias[seed % len(bias)]
        for row in range(sums.shape[1]):
            values = sums[seed, row]
            if activation == _SIGMOID:
                for unit in range(len(values)):
                    values[unit] = sigmoid(values[unit] + offsets[unit])
            else:
                floor = ZERO if activation == _RELU else float32(-np.inf)
                for unit in range(len(values)):
                    value = values[unit] + offsets[unit]
                    values[unit] = floor if value < floor else value


@kernel
def apply_gelu(sums: Any, slopes: Any) -> None:
    for i in range(len(sums)):
        sums[i], slopes[i] = _value_and_slope(sums[i], sigmoid(_gate_input(sums[i])))


@kernel
def apply_adam(
    value: Any, mean: Any, square: Any, gradient: Any, rate: Any, steps: Any, decay: Any
) -> None:
    kept, rate, unbias = _adam_factors(rate, steps, decay)
    for i in range(len(value)):
        moved = _adam(value[i], mean[i], square[i], gradient[i], kept, rate, unbias)
        value[i], mean[i], square[i] = moved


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
