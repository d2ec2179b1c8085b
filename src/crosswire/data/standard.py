"""A common scale for channels in different units, fitted on the training split."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosswire.data.rows import Rows

# A spread this far below a channel's values is rounding, and the channel is constant.
_ROUNDING = 1e-12


def fit_scale(chunks: Iterable[NDArray[Any]]) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The mean and standard deviation of each channel of (samples, channels, values) chunks."""
    count, origin, sums, squares = 0, None, 0.0, 0.0
    for chunk in chunks:
        origin = chunk[0, :, 0].astype(float) if origin is None else origin
        shifted = chunk - origin[:, None]
        count += shifted[:, 0].size
        sums, squares = sums + shifted.sum((0, 2)), squares + np.square(shifted).sum((0, 2))
    centre: Any = origin + np.divide(sums, count)
    spread = np.sqrt(np.maximum(np.divide(squares, count) - np.square(np.divide(sums, count)), 0))
    return tuple(centre.tolist()), tuple(
        np.where(spread > _ROUNDING * abs(centre), spread, 1).tolist()
    )


def standardised(chunk: NDArray[Any], centre: Iterable[float], spread: Iterable[float]) -> Rows:
    return np.asarray((chunk - np.array(centre)[:, None]) / np.array(spread)[:, None], np.float32)
