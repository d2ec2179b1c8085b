"""Murmur3 order, from which both the splits and each seed's training order come."""

from collections.abc import Iterable

import mmh3
import numpy as np
from numpy.typing import NDArray


def murmur_order(keys: Iterable[object], seed: int) -> NDArray[np.intp]:
    """The positions of `keys`, sorted by the 128-bit hash of their text (32 bits would collide)."""
    seed = int(seed)
    digests = b"".join(mmh3.mmh3_x64_128_digest(str(key).encode(), seed) for key in keys)
    return np.argsort(np.frombuffer(digests, dtype="S16"), kind="stable")
