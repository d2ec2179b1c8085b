""".npy files of rows, read and written in chunks so that memory does not grow with them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosswire.storage import atomic

Rows = NDArray[np.float32]
_CHUNK_VALUES = 1 << 22


def shape_of(path: Path) -> tuple[int, ...]:
    shape: tuple[int, ...] = np.load(path, mmap_mode="r").shape
    return shape


def spans(count: int, width: int) -> Iterator[slice]:
    """Cut `count` rows into chunks of about 16 MB."""
    step = max(1, _CHUNK_VALUES // width)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def read_rows(path: Path) -> Iterator[NDArray[Any]]:
    """Read-only chunks. Each has a map of its own, as a map's pages count as the job's memory."""
    for span in spans(*shape_of(path)):
        yield np.asarray(np.load(path, mmap_mode="r")[span])


def write_rows(path: Path, shape: tuple[int, ...], chunks: Iterable[NDArray[Any]]) -> None:
    """Write `chunks` as one float32 array in C order, whole or not at all."""
    with atomic(path) as partial, partial.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": tuple(map(int, shape))}
        np.lib.format.write_array_header_1_0(file, header)
        for chunk in chunks:
            file.write(np.ascontiguousarray(chunk, "<f4").data)
