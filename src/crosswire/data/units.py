"""Rows from a user's units into those that default learning rates suit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosswire.data.rows import Rows, spans

# A spread this far below the values themselves is the rounding of their mean.
_ROUNDING = 1e-12
_LEAST_SHARE_OF_BINARY_VARIANCE = 0.4


def unchanged_units(columns: int) -> tuple[NDArray[Any], float]:
    """The mean and scale that leave rows as they are."""
    return np.zeros(columns, np.float32), 1.0


def mean_and_spread(rows: NDArray[Any]) -> tuple[NDArray[Any], float]:
    """The mean row, and the root mean square of all values around it.

    One spread serves all columns, so that they keep their shares of the squared error. Rows that
    are all equal have none, and the size of their values stands in.
    """
    mean = rows.mean(0, dtype=np.float64)
    size = max(-float(rows.min()), float(rows.max())) or 1.0  # keeps the squares within range
    squares = sum(np.square((rows[span] - mean) / size).sum() for span in spans(*rows.shape))
    share = float(np.sqrt(squares / rows.size))
    spread = size * share if share > _ROUNDING else size
    return mean.astype(np.result_type(rows.dtype, np.float32)), spread


def nearly_binary(rows: NDArray[Any]) -> bool:
    """Whether rows lie in [0, 1] and vary enough to be heard over the noise of binary units."""
    if rows.min() < 0 or rows.max() > 1:
        return False
    mean, spread = mean_and_spread(rows)
    return bool(spread**2 >= _LEAST_SHARE_OF_BINARY_VARIANCE * np.mean(mean * (1 - mean)))


def rescaled(rows: NDArray[Any], mean: NDArray[Any], scale: float) -> Rows:
    """(rows - mean) / scale, rounded to float32 last, as a large mean would hide the rest."""
    if scale == 1 and not mean.any():
        return np.ascontiguousarray(rows, np.float32)
    result = np.empty(rows.shape, np.float32)
    for span in spans(*rows.shape):
        result[span] = (rows[span] - mean) / scale
    return result


def restored(rows: Rows, mean: NDArray[Any], scale: float) -> NDArray[Any]:
    """The inverse of `rescaled`, as precise as `mean` is."""
    result = np.multiply(rows, scale, dtype=mean.dtype)
    result += mean
    return np.asarray(result)
