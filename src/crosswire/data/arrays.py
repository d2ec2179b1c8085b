"""The rows of a user's .npy file, as they are, with equal rows in one split."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crosswire.data.copies import Keys, row_keys
from crosswire.data.origins import Origins, Record
from crosswire.data.rows import Rows, spans, write_rows
from crosswire.data.splits import SPLITS, deal_groups, split_sizes, write_example
from crosswire.errors import InputError
from crosswire.settings.datasets import MAX_PATCHES, MAX_WIDTH

_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # odd, so multiplying by it permutes the keys


def array_shape(path: Path) -> tuple[int, int]:
    """The rows and columns of a usable array, from its header alone."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(
            f"{path} is not a whole .npy file of numbers, as numpy.save writes it ({error})"
        ) from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path} holds {array.dtype}, not real numbers")
    if array.ndim != 2:
        raise InputError(
            f"{path} has shape {array.shape}; save it with one sample a row: x.reshape(len(x), -1)"
        )
    rows, width = array.shape
    if not (3 <= rows <= MAX_PATCHES and 1 <= width <= MAX_WIDTH):
        raise InputError(
            f"{path} has {rows:,} rows of {width:,} values; an array needs 3 to {MAX_PATCHES:,} "
            f"rows of 1 to {MAX_WIDTH:,}"
        )
    return rows, width


def array_rows(path: Path) -> Iterator[Rows]:
    """All of a usable array's rows, in chunks."""
    count, width = array_shape(path)
    return _gather(path, np.arange(count), width)


def write_array_patches(patches: int, path: Path, folder: Path) -> Origins:
    """Write the three splits, of `patches` rows in all at most."""
    width = array_shape(path)[1]
    splits = array_splits(path, row_keys(array_rows(path)), patches)
    for split, rows in splits.items():
        write_rows(folder / f"{split}.npy", (len(rows), width), _gather(path, rows, width))
    write_example(folder, {"patch": next(_gather(path, splits["train"][:1], width))[0]})
    records = [Record(path.name, split, len(rows)) for split, rows in splits.items()]
    return Origins(records, train=np.zeros(len(splits["train"]), np.int32))


def array_splits(path: Path, keys: Keys, patches: int) -> dict[str, NDArray[np.intp]]:
    """The positions of each split's rows, given the key of every row."""
    return _shares(_split(path, keys), patches)


def _split(path: Path, keys: Keys) -> dict[str, NDArray[np.intp]]:
    """The rows of each split, in an order that their values fix and any run of which is fair."""
    rows = np.argsort(keys)
    keys = keys[rows]
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    if len(starts) < 3:
        raise InputError(
            f"{path} has {len(starts)} distinct row(s), but training, test and validation splits "
            "that share no row need at least 3"
        )
    sizes = np.diff(starts, append=len(keys))
    numbers = np.repeat(deal_groups(sizes), sizes)
    # Each further copy of a row gets the next key, so that copies do not lie side by side.
    keys += (np.arange(len(keys)) - np.repeat(starts, sizes)).view(np.uint64)
    keys *= _SCATTER
    members = {split: numbers == number for number, split in enumerate(SPLITS)}
    return {split: rows[among][np.argsort(keys[among])] for split, among in members.items()}


def _shares(splits: dict[str, NDArray[np.intp]], patches: int) -> dict[str, NDArray[np.intp]]:
    """The first rows of each split. What one split lacks of its share, the others make up."""
    counts = {split: min(size, len(splits[split])) for split, size in split_sizes(patches).items()}
    for split, rows in splits.items():
        counts[split] = min(len(rows), counts[split] + patches - sum(counts.values()))
    return {split: rows[: counts[split]] for split, rows in splits.items()}


def _gather(path: Path, rows: NDArray[np.intp], width: int) -> Iterator[Rows]:
    for span in spans(len(rows), width):
        # Mapped anew for each chunk, so that the pages that were read leave the job's memory.
        with np.errstate(over="ignore"):
            chunk = np.load(path, mmap_mode="r")[rows[span]].astype(np.float32, copy=False)
        finite = np.isfinite(chunk).all(axis=1)
        if not finite.all():
            row = rows[span][~finite][0]
            raise InputError(f"row {row} of {path} holds NaN, or a value too large for float32")
        yield chunk
