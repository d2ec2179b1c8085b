"""The sizes of the splits, the Murmur3 orders in which they are filled, and draws from a source."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosswire.murmur import murmur_order
from crosswire.storage import atomic

SPLITS = ("train", "test", "valid")
HELD_OUT = SPLITS[1:]
_SOURCE_SEED, _ROW_SEED = 0x5EED, 0xC0DE


def write_example(folder: Path, arrays: Mapping[str, Any]) -> None:
    """Store one training patch, as `patch`, with whatever shows where it came from."""
    with atomic(folder / "example.npz") as partial:
        np.savez(partial, allow_pickle=False, **arrays)


def split_sizes(count: int) -> dict[str, int]:
    """80%, 16% and 4% of at least three things, with no split left empty."""
    test, valid = max(1, round(0.16 * count)), max(1, round(0.04 * count))
    return dict(zip(SPLITS, (count - test - valid, test, valid), strict=True))


def source_order(keys: Iterable[object]) -> NDArray[np.intp]:
    """Keys stand for content, so that names, places and listing order have no say."""
    return murmur_order(keys, _SOURCE_SEED)


def row_order(count: int) -> NDArray[np.intp]:
    """The order in which a split's rows are stored, so that any run of them is a fair sample."""
    return murmur_order(range(count), _ROW_SEED)


def apportion(total: int, weights: Sequence[int]) -> NDArray[np.int64]:
    """Whole shares of `total`, each within one of its exact proportion."""
    running = np.cumsum([0, *weights], dtype=np.int64)
    return np.diff(running * total // int(running[-1]))


def draws(digest: str, count: int, limits: Sequence[int], part: int = 0) -> NDArray[np.intp]:
    """(count, len(limits)) integers below `limits`, with replacement, fixed by a file's digest.

    A larger `count` only appends to a smaller one's draws.
    """
    generator = np.random.default_rng([int(digest, 16), part])
    return (generator.random((count, len(limits))) * limits).astype(np.intp)
