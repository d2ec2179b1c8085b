"""The rows that a start is trained on, and how far they can be compressed."""

import lzma
from math import prod
from pathlib import Path

import numpy as np

from crosswire.data.layout import Layout, fits
from crosswire.data.rows import Rows, spans
from crosswire.data.screening import Mask
from crosswire.errors import InputError

MOST_GENERATED_ROWS = 24_000
_COMPRESSED_VALUES = 1 << 19
_LEVELS_A_DEVIATION = 32


def source_rows(patches: Path, most: int, like: Layout, left_out: Mask | None) -> Rows:
    """At most `most` of a source's training rows, in the layout `like`."""
    rows, layout = np.load(patches / "train.npy", mmap_mode="r"), Layout.load(patches)
    usable = np.arange(len(rows)) if left_out is None else np.flatnonzero(~left_out)
    if len(usable) < 2:
        raise InputError(
            "the target holds all this source's files or rows; give it data of its own"
        )
    chosen = np.sort(np.random.default_rng(0).permutation(usable)[:most])
    if fits(layout.shape, like.shape):
        return np.asarray(rows[chosen])
    parts = spans(len(chosen), max(rows.shape[1], prod(like.shape)))
    return np.concatenate([layout.resize(rows[chosen[part]], like) for part in parts])


def compressed_bits(standardised: Rows) -> float:
    """Bits a value under LZMA, in steps of 1/32 of a deviation, with or without differences."""
    some = standardised[:: -(-standardised.size // _COMPRESSED_VALUES)]
    levels = np.rint(some * _LEVELS_A_DEVIATION).clip(-128, 127).astype(np.int8).tobytes()
    plain = [{"id": lzma.FILTER_LZMA2}]
    chains = plain, [{"id": lzma.FILTER_DELTA, "dist": 1}, *plain]
    sizes = (len(lzma.compress(levels, lzma.FORMAT_RAW, filters=chain)) for chain in chains)
    return 8 * min(sizes) / len(levels)
