"""The epochs that an estimator takes when it is given neither their number nor a learning rate."""

from math import ceil

import numpy as np

from crosswire.data.rows import Rows


def default_epochs(rows: int, batch_size: int, usual: int, fewest_updates: int) -> int:
    """`usual`, or more where so few rows would give too few updates to learn from."""
    return max(usual, ceil(fewest_updates / ceil(rows / batch_size)))


def whole_batches(rows: Rows, batch_size: int) -> Rows:
    """`rows`, with the first ones again to fill the last batch.

    A short batch takes a full step along a noisy gradient, and training would end on that step.
    """
    missing = -len(rows) % batch_size
    return np.concatenate([rows, rows[np.arange(missing) % len(rows)]]) if missing else rows
