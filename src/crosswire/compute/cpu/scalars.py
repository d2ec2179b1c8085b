"""Functions of one value, written without calls or branches so that loops over them vectorise."""

from typing import Any

import numpy as np
from numpy import float32, int32, uint32

from crosswire.compute import randomness
from crosswire.compute.cpu.jit import inlined

ZERO, ONE, TWO = float32(0), float32(1), float32(2)
# Beyond this a sigmoid is within 1e-13 of its limit, and its products would become slow denormals.
_SATURATED = float32(30)
_LOG2_E, _LN_2 = float32(np.log2(np.e)), float32(np.log(2))
_EXP_SERIES = tuple(float32(1 / factorial) for factorial in (5040, 720, 120, 24, 6, 2, 1, 1))
_ATANH_SERIES = tuple(float32(2 / power) for power in (15, 13, 11, 9, 7, 5, 3, 1))

_mixed = inlined(randomness.mixed)


@inlined
def branch(key: Any, index: Any) -> Any:
    return _mixed(key, index, uint32)  # Numba widens integers, which would halve the lanes


@inlined
def draw(key: Any, unit: int) -> Any:
    """Uniform in [0, 1)."""
    bits = branch(uint32(key), uint32(unit))
    return float32(int32(bits >> uint32(8))) * float32(2**-24)


@inlined
def _polynomial(coefficients: Any, x: Any) -> Any:
    """Horner's rule in two halves, which run side by side. It takes an even number of terms."""
    higher, lower, square = coefficients[0], coefficients[1], x * x
    for place in range(2, len(coefficients), 2):
        higher = higher * square + coefficients[place]
        lower = lower * square + coefficients[place + 1]
    return higher * x + lower


@inlined
def _exp(x: Any) -> Any:
    # Comparisons, not min and max, so that NaN passes through.
    x = _SATURATED if x > _SATURATED else x
    x = -_SATURATED if x < -_SATURATED else x
    octave = np.floor(x * _LOG2_E + float32(0.5))
    power_of_two = int32((int32(octave) + 127) << 23).view(float32)
    return _polynomial(_EXP_SERIES, x - octave * _LN_2) * power_of_two


@inlined
def sigmoid(x: Any) -> Any:
    return ONE / (ONE + _exp(-x))


@inlined
def softplus(x: Any) -> Any:
    small = _exp(-abs(x))
    ratio = small / (TWO + small)  # log(1 + s) = 2 atanh(s / (2 + s))
    return (x if x > ZERO else ZERO) + ratio * _polynomial(_ATANH_SERIES, ratio * ratio)
