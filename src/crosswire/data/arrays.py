"""The rows of a user's .npy file, split as they are."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crosswire.data.rows import Rows, spans, write_rows
from crosswire.data.splits import Record, deal, source_order, write_example
from crosswire.errors import InputError
from crosswire.settings.datasets import MAX_PATCHES, MAX_WIDTH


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


def write_array_patches(patches: int, path: Path, folder: Path) -> list[Record]:
    """Write the three splits, of `patches` rows in all at most."""
    count, width = array_shape(path)
    splits = deal(source_order(range(count))[:patches])
    for split, rows in splits.items():
        write_rows(folder / f"{split}.npy", (len(rows), width), _gather(path, rows, width))
    write_example(folder, {"patch": next(_gather(path, splits["train"][:1], width))[0]})
    return [Record(path.name, split, len(rows)) for split, rows in splits.items()]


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
