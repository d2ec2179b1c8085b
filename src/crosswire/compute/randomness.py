"""Randomness that is addressed, not consumed.

A draw is a hash of where it is used: (seed, address) gives a key, and `branch` descends from it by
position, stream and unit. So it does not depend on what was drawn before, beside it, or on which
device. cuda/common.cuh has the same `branch`.
"""

from collections.abc import Callable, Sequence
from typing import Any

import mmh3
import numpy as np
from numpy import uint32
from numpy.typing import NDArray


def address_keys(seeds: Sequence[int], *address: int | str) -> NDArray[np.uint32]:
    name = "/".join(map(str, address))
    return np.array([mmh3.hash(f"{seed}/{name}", signed=False) for seed in seeds], dtype=uint32)


def address_generator(seed: int, *address: int | str) -> np.random.Generator:
    """A host generator for one address, for draws that are made once, such as initial weights."""
    return np.random.default_rng(mmh3.hash128("/".join(map(str, (seed, *address)))))


def branch(key: Any, index: Any) -> Any:
    """For arrays of uint32, whose arithmetic wraps by itself."""
    return mixed(key, index, lambda bits: bits)


def mixed(key: Any, index: Any, wrap: Callable[[Any], Any]) -> Any:
    """Murmur3's finaliser over a Weyl sequence. `wrap` cuts a number down to 32 bits."""
    bits = wrap(key + (index + uint32(1)) * uint32(0x9E3779B9))
    bits = wrap(wrap(bits ^ (bits >> uint32(16))) * uint32(0x85EBCA6B))
    bits = wrap(wrap(bits ^ (bits >> uint32(13))) * uint32(0xC2B2AE35))
    return wrap(bits ^ (bits >> uint32(16)))
