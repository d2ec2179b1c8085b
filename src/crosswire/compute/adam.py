"""Adam's update with decoupled weight decay (Kingma and Ba 2015; Loshchilov and Hutter 2019)."""

from typing import Any

import numpy as np
from numpy import float32

MEAN_KEPT, SQUARE_KEPT, EPSILON = float32(0.9), float32(0.999), float32(1e-8)
_ONE = float32(1)
# Without a gradient the moments would decay into denormals, which are slow.
_TINY = float32(1e-30)


def adam_factors(rate: Any, steps: Any, decay: float) -> tuple[Any, Any, Any]:
    """The last three arguments of `adam`, at step number `steps`, counted from 1."""
    mean_share = -np.expm1(steps * np.log(MEAN_KEPT))
    square_share = -np.expm1(steps * np.log(SQUARE_KEPT))
    return _ONE - rate * float32(decay), rate / mean_share, _ONE / np.sqrt(square_share)


def adam(
    value: Any, mean: Any, square: Any, gradient: Any, kept: Any, rate: Any, unbias: Any
) -> tuple[Any, Any, Any]:
    """The next value and moments, for arrays or, under Numba, scalars.

    `kept` is the share of the value that decay leaves. The moments start at zero: `rate` makes up
    for that in the mean, and `unbias` in the root of the square.
    """
    mean = MEAN_KEPT * mean + (_ONE - MEAN_KEPT) * gradient
    mean = mean * (abs(mean) > _TINY)
    square = SQUARE_KEPT * square + (_ONE - SQUARE_KEPT) * gradient * gradient + _TINY
    return kept * value - rate * mean / (unbias * np.sqrt(square) + EPSILON), mean, square
