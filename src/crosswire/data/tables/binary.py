"""Arrays and columns in binary files. Large ones are read a chunk at a time."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from math import prod
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from crosswire.data.rows import spans
from crosswire.data.scratch import spool
from crosswire.data.sources import Unusable
from crosswire.data.tables.columns import ONLY_ARRAY, Choice, Columns, find, is_numbers, require
from crosswire.errors import InputError

_PARQUET_ROWS = 4096


class _Npy:
    """A .npy in an open file. Each chunk has a map of its own, as mapped pages count as memory."""

    def __init__(self, file: IO[bytes]) -> None:
        formats, self._file = np.lib.format, file
        old = formats.read_magic(file) == (1, 0)
        header = formats.read_array_header_1_0 if old else formats.read_array_header_2_0
        self.shape, self._fortran, self.dtype = header(file)
        self._offset = file.tell()
        if self.dtype.hasobject:
            raise ValueError("its objects could only be read by running the file's pickle")

    def __getitem__(self, index: Any) -> NDArray[Any]:
        layout: Any = {"offset": self._offset, "shape": self.shape, "order": "CF"[self._fortran]}
        if isinstance(self._file, io.BytesIO):
            return np.array(
                np.ndarray(dtype=self.dtype, buffer=self._file.getvalue(), **layout)[index]
            )
        return np.array(np.memmap(self._file, self.dtype, "r", **layout)[index])


class _Transposed:
    """A stored array with its axes reversed."""

    def __init__(self, array: Any) -> None:
        self._array, self.shape, self.dtype = array, array.shape[::-1], array.dtype

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return np.asarray(self._array[..., rows]).T


def read_npy(name: str, file: IO[bytes], choice: Choice) -> Iterator[Columns]:
    return _chunks(name, {ONLY_ARRAY: _Npy(file)}, choice)


def read_npz(name: str, file: IO[bytes], choice: Choice) -> Iterator[Columns]:
    with zipfile.ZipFile(file) as archive, ExitStack() as stack:
        arrays = {}
        for member in archive.namelist():
            with archive.open(member) as stream:
                copy = stack.enter_context(spool(iter(partial(stream.read, 1 << 20), b"")))
            key = member.removesuffix(".npy")
            try:
                arrays[key] = _Npy(copy)
            except ValueError:
                if choice.is_field(key) or key in choice.values:
                    raise
        yield from _chunks(name, arrays, choice)


def read_mat(name: str, file: IO[bytes], choice: Choice) -> Iterator[Columns]:
    from scipy.io import loadmat, matlab

    if matlab.matfile_version(file)[0] == 2:  # version 7.3 is HDF5, in MATLAB's order of axes
        with _hdf5(name, file) as root:
            arrays = {key: _Transposed(array) for key, array in _leaves(root) if key[0] != "#"}
            yield from _chunks(name, arrays, choice)
    else:
        found = _leaves(loadmat(file, simplify_cells=True))
        yield from _chunks(name, {k: np.asarray(a) for k, a in found if k[0] != "_"}, choice)


def read_hdf5(name: str, file: IO[bytes], choice: Choice) -> Iterator[Columns]:
    with _hdf5(name, file) as root:
        yield from _chunks(name, dict(_leaves(root)), choice)


def read_parquet(name: str, file: IO[bytes], choice: Choice) -> Iterator[Columns]:
    from pyarrow.parquet import ParquetFile

    table, first = ParquetFile(file), 0
    for batch in table.iter_batches(_PARQUET_ROWS):
        named = {}
        for key, column in zip(batch.schema.names, batch.columns, strict=True):
            values = column.to_numpy(zero_copy_only=False)
            named[key] = np.stack(values) if isinstance(values[0], np.ndarray) else values
        yield Columns(named, range(first, first := first + len(batch)))


def read_edf(name: str, file: IO[bytes], choice: Choice) -> Iterator[Columns]:
    """In physical units. A slower channel is interpolated to the rate of the fastest."""
    import edfio

    recording = edfio.read_edf(file.read())
    signals = {signal.label: signal for signal in recording.signals}
    if len(signals) < len(recording.signals):
        signals = {f"{s.label} {n}": s for n, s in enumerate(recording.signals, start=1)}
    signals = {key: signals[require(key, signals, name)] for key in choice.values} or signals
    most = max(signal.samples_per_data_record for signal in signals.values())
    for records in spans(recording.num_data_records, most * len(signals)):
        seconds = (edge * recording.data_record_duration for edge in (records.start, records.stop))
        start, stop, moments = *seconds, range(records.start * most, records.stop * most)
        named = {}
        for key, signal in signals.items():
            values = signal.get_data_slice(start, stop)
            places = np.arange(len(moments)) * (len(values) / len(moments))
            named[key] = np.interp(places, np.arange(len(values)), values)
        yield Columns(named, moments)


def _hdf5(name: str, file: IO[bytes]) -> Any:
    try:
        import h5py
    except ModuleNotFoundError:
        raise InputError(
            f"{name} needs h5py. In crosswire's checkout, `pip install '.[hdf5]'`."
        ) from None
    return h5py.File(file)


def _leaves(group: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, member in group.items():
        if isinstance(member, Mapping):
            yield from _leaves(member, f"{prefix}{key}/")
        else:
            yield prefix + key, member


def _chunks(name: str, arrays: dict[str, Any], choice: Choice) -> Iterator[Columns]:
    """The arrays that are as long as the chosen one, or else as the largest."""
    arrays = {key: array for key, array in arrays.items() if array.shape and prod(array.shape)}
    for key, array in arrays.items():
        # MATLAB's vectors and many recordings lie on their side.
        rows, *others = array.shape
        if len(others) == 1 and rows < others[0] and (choice.recording or rows == 1):
            arrays[key] = _Transposed(array)
    usable = [key for key, array in arrays.items() if is_numbers(array) or array.dtype.names]
    if not usable:
        raise Unusable("holds no array of real numbers")
    chosen = find(choice.values[0], arrays) if choice.values else None
    main = chosen or max(usable, key=lambda key: prod(arrays[key].shape))
    count = arrays[main].shape[0]
    for key, array in arrays.items():
        if choice.is_field(key) and array.shape[0] != count:
            raise InputError(f"{name}: {key} has {array.shape[0]} rows, but {main} has {count}")
    arrays = {key: array for key, array in arrays.items() if array.shape[0] == count}
    # Within one group or struct, an array goes by its own name, which may be `time`.
    if len({key.rpartition("/")[0] for key in arrays}) == 1 and not choice.values:
        arrays = {key.rpartition("/")[2]: array for key, array in arrays.items()}
    for span in spans(count, sum(prod(array.shape[1:]) for array in arrays.values())):
        named: dict[str, Any] = {}
        for key, array in arrays.items():
            values = np.asarray(array[span])
            if values.dtype.names:
                named |= {field: values[field] for field in values.dtype.names}
            else:
                named[key] = values[:, 0] if values.shape[1:] == (1,) else values
        yield Columns(named, range(span.start, span.stop))
