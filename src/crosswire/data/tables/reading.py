"""A file's values and fields, from the one reader of its format."""

from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosswire.data.sources import READ_ERRORS, Unusable
from crosswire.data.tables import binary, text
from crosswire.data.tables.columns import (
    MISSING,
    UNNAMED,
    Choice,
    Columns,
    as_text,
    find,
    require,
    value_names,
)
from crosswire.errors import NO_ROOM, InputError

_READERS: dict[tuple[str, ...], Callable[[str, IO[bytes], Choice], Iterator[Columns]]] = {
    (".csv", ".tsv", ".tab", ".txt", ".dat"): text.read_text,
    (".xlsx", ".xlsm", ".xls", ".ods"): text.read_spreadsheet,
    (".parquet", ".pq"): binary.read_parquet,
    (".npz",): binary.read_npz,
    (".mat",): binary.read_mat,
    (".h5", ".hdf5", ".hdf"): binary.read_hdf5,
    (".edf",): binary.read_edf,
}
_LARGEST = float(np.finfo(np.float32).max)


class Chunk(NamedTuple):
    """Some consecutive rows of a file."""

    values: NDArray[Any]  # (rows, *shape), finite
    channels: tuple[str, ...]  # the columns or the array that they come from
    fields: dict[str, list[str]]


def read_columns(name: str, file: IO[bytes], choice: Choice) -> Iterator[Columns]:
    """A file of another suffix, as a URL's may be, is taken for a .npy."""
    readers = (reader for suffixes, reader in _READERS.items() if name.lower().endswith(suffixes))
    try:
        yield from next(readers, binary.read_npy)(name, file, choice)
    except InputError:
        raise
    except (*READ_ERRORS, ValueError, TypeError, IndexError) as error:
        if getattr(error, "errno", None) in NO_ROOM:
            raise
        raise Unusable(f"cannot be decoded: {error}") from error


def read_fields(name: str, columns: Columns, choice: Choice) -> dict[str, list[str]]:
    """The fields that `choice` asks for, as text. None may be missing."""
    keys = {field: require(field, columns.named, name) for field in choice.fields}
    keys |= {field: key for field in choice.optional_fields if (key := find(field, columns.named))}
    fields = {field: as_text(columns.named[key]) for field, key in keys.items()}
    for field, values in fields.items():
        if columns.named[keys[field]][0:1].size > 1:
            raise InputError(f"{name}: {field} should have one value a row")
        if gaps := list(filter(MISSING.fullmatch, set(values))):
            row = min(map(values.index, gaps))
            raise InputError(f"{name}, {columns.place(row)}: {field} is {values[row] or 'empty'}")
    return fields


def read_chunks(name: str, file: IO[bytes], choice: Choice) -> Iterator[Chunk]:
    """A recording's values are (moments, channels)."""
    names: list[str] = []
    channels: list[str] = []
    for columns in read_columns(name, file, choice):
        if not len(columns.places):
            continue
        names = names or value_names(columns.named, choice, name)
        parts = {key: columns.named[key] for key in names}
        if choice.recording and any(part.ndim > 1 for part in parts.values()):
            parts = _as_channels(parts)
            channels = channels or value_names(parts, Choice(recording=True), name)
            parts = {key: parts[key] for key in channels}
        if len({part.shape for part in parts.values()}) > 1:
            raise InputError(f"{name}: {' and '.join(parts)} differ in shape; choose `values`")
        first, *others = parts.values()
        values = np.stack([first, *others], axis=1) if others or first.ndim == 1 else first
        if values.dtype.kind == "f" and not max(values.max(), -values.min()) <= _LARGEST:
            row = np.flatnonzero(~(abs(values) <= _LARGEST).reshape(len(values), -1).all(1))[0]
            raise InputError(
                f"{name}, {columns.place(row)}: holds NaN, or a value too large for float32"
            )
        yield Chunk(values, tuple(parts), read_fields(name, columns, choice))
    if not names:
        raise Unusable("holds no rows")


def _as_channels(parts: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    if any(part.ndim > 2 for part in parts.values()):
        raise Unusable("has more axes than moments and channels: use `kind: array`")
    columns = np.column_stack(list(parts.values())).T
    return {f"{UNNAMED}{number}": column for number, column in enumerate(columns, start=1)}
