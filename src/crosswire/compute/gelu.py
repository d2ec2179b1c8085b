"""GELU in its tanh form (Hendrycks and Gimpel 2016), for arrays or, under Numba, scalars."""

from typing import Any

import numpy as np
from numpy import float32

# (1 + tanh u) / 2 is the sigmoid of 2u, so these are twice the usual constants.
_LINEAR = float32(2 * np.sqrt(2 / np.pi))
_CUBIC = float32(0.044715) * _LINEAR


def gate_input(x: Any) -> Any:
    """The sigmoid of this is the share of `x` that passes."""
    return x * (_LINEAR + _CUBIC * x * x)


def value_and_slope(x: Any, gate: Any) -> tuple[Any, Any]:
    steepness = _LINEAR + float32(3) * _CUBIC * x * x
    return x * gate, gate + x * gate * (float32(1) - gate) * steepness
