"""What is known of data sets before extraction: their sizes, shapes, and what they may share."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from crosswire.catalogue import CATALOGUE, downloads, locate
from crosswire.data.arrays import array_chunks, array_rows, array_splits
from crosswire.data.copies import Marks, recording_key, row_keys, shared_labels
from crosswire.data.corpus import Corpus
from crosswire.data.dealing import Fields
from crosswire.data.formats import is_kind
from crosswire.data.idx import holds_idx
from crosswire.data.pictures import fingerprint
from crosswire.data.signal_patches import read_recording, signal_chunks, signal_layout
from crosswire.data.sources import Unusable, members
from crosswire.data.splits import split_sizes
from crosswire.settings.datasets import (
    ArrayDataset,
    AudioDataset,
    ImageDataset,
    SignalDataset,
    SourcedDataset,
)
from crosswire.storage import atomic

_MOST_THREADS = 4  # each holds a decoded photo


def may_overlap(
    first: SourcedDataset, second: SourcedDataset, digests: tuple[str, str], index: Path
) -> bool:
    """False only if screening one against the other could drop nothing but flat patches.

    `digests` stand for the sources' content. Answers are remembered by them in the folder `index`,
    and deleting it costs only time.
    """
    if first.kind == second.kind:
        if downloads(first.source) or downloads(second.source) or digests[0] == digests[1]:
            return True
        work = partial(_share_content, first, second, digests, index)
        read = sorted(map(_as_read, (first, second), digests))
        return bool(_remembered(index, ["overlap", *read], work))
    for array, other, digest in ((first, second, digests[0]), (second, first, digests[1])):
        if isinstance(array, ArrayDataset) and isinstance(other, ImageDataset | AudioDataset):
            if downloads(array.source):
                return True
            work = partial(_holds_patch_like_row, array)
            fits = prod(sample_shape(array, digest, index) or ()) == prod(other.shape)
            return fits and bool(_remembered(index, ["patch-like", _as_read(array, digest)], work))
    return False


def training_rows(dataset: SourcedDataset, digest: str, index: Path) -> int | None:
    """The size of the training split before screening, if it is known before extraction."""
    if isinstance(dataset, ArrayDataset):
        if downloads(dataset.source):
            return None
        if _remembered(index, ["fields", _as_read(dataset, digest)], partial(_has_fields, dataset)):
            return None
        keys = _remembered_marks(dataset, digest, index)
        return len(array_splits(dataset.source, keys, Fields(), dataset.patches)[0]["train"])
    if dataset.one_patch_a_file or (dataset.kind == "images" and is_idx(dataset, digest, index)):
        return None
    return split_sizes(dataset.patches)["train"]


def most_rows(dataset: SourcedDataset, digest: str, index: Path) -> int:
    """In all three splits."""
    if isinstance(dataset, ArrayDataset) and not downloads(dataset.source):
        return min(dataset.patches, len(_remembered_marks(dataset, digest, index)))
    return dataset.patches


def sample_shape(dataset: SourcedDataset, digest: str, index: Path) -> tuple[int, ...] | None:
    """None if it will be known only after a download."""
    if isinstance(dataset, ImageDataset | AudioDataset):
        return dataset.shape
    if downloads(dataset.source):
        return None
    key = ["shape", _as_read(dataset, digest)]
    return tuple(_remembered(index, key, partial(_first_shape, dataset)).tolist()) or None


def _first_shape(dataset: ArrayDataset | SignalDataset) -> tuple[int, ...]:
    paths = locate(dataset.source)
    if isinstance(dataset, ArrayDataset):
        return next(array_chunks(dataset, paths)).values.shape[1:]
    table = dataset.table and Path(dataset.table).name
    for name, file in members(paths, lambda n: is_kind(n, "signals") and Path(n).name != table):
        with suppress(Unusable):
            moments = 0
            for chunk in signal_chunks(dataset, name, file):
                if (moments := moments + len(chunk.values)) >= dataset.window:
                    return signal_layout(dataset, chunk.channels).shape
    return ()


def _has_fields(dataset: ArrayDataset) -> bool:
    return bool(next(array_chunks(dataset, locate(dataset.source))).fields)


def is_idx(dataset: SourcedDataset, digest: str, index: Path) -> bool:
    if downloads(dataset.source):
        return dataset.source in CATALOGUE and CATALOGUE[dataset.source].holds == "digits"
    return bool(_remembered(index, ["idx", digest], partial(holds_idx, locate(dataset.source))))


def _as_read(dataset: SourcedDataset, digest: str) -> str:
    """Stands for a source's content, and for the settings that say which of it counts."""
    if isinstance(dataset, ImageDataset | AudioDataset):
        return f"{dataset.kind} {digest}"
    return f"{dataset.patch_settings() | {'patches': 0}} {digest}"


def _share_content(
    first: SourcedDataset, second: SourcedDataset, digests: tuple[str, str], index: Path
) -> bool:
    # In the order of the digests, so that the answer is the same either way round.
    ours, theirs = (
        _remembered_marks(dataset, digest, index)
        for digest, dataset in sorted(
            zip(digests, (first, second), strict=True), key=lambda pair: pair[0]
        )
    )
    return bool(len(ours) and len(theirs) and np.isin(*shared_labels(ours, theirs)).any())


def _remembered_marks(dataset: SourcedDataset, digest: str, index: Path) -> Marks:
    return _remembered(index, ["marks", _as_read(dataset, digest)], partial(_marks, dataset))


def _marks(dataset: SourcedDataset) -> Marks:
    """Of all that the source holds, whichever part of it the settings would use."""
    paths = locate(dataset.source)
    if isinstance(dataset, ArrayDataset):
        return row_keys(array_rows(dataset, paths))
    corpus = Corpus(paths, dataset.kind, min(_MOST_THREADS, os.cpu_count() or 1))
    work: Callable[[str, IO[bytes]], Any] = (
        _photo_fingerprint if dataset.kind == "images" else recording_key
    )
    if isinstance(dataset, SignalDataset):
        read = partial(read_recording, dataset, dict(corpus.names), None)
        work = lambda digest, file: read(digest, file).track.key  # noqa: E731
    marks = corpus.read(set(corpus.names), work)
    return np.array([marks[digest] for digest in sorted(marks)])


def _photo_fingerprint(_: str, file: IO[bytes]) -> Marks:
    from crosswire.data.images import read_photo  # loads the decoders and Numba

    return fingerprint(*read_photo(file))


def _holds_patch_like_row(dataset: ArrayDataset) -> bool:
    """Patches of photos and recordings lie between 0 and 1."""
    rows = array_rows(dataset, locate(dataset.source))
    ranges = ((chunk.min(axis=1), chunk.max(axis=1)) for chunk in rows)
    return any(((low >= 0) & (low < high) & (high <= 1)).any() for low, high in ranges)


def _remembered(index: Path, key: list[str], work: Callable[[], Any]) -> NDArray[Any]:
    name = hashlib.sha256(" ".join([_code_digest(), *key]).encode()).hexdigest()[:32]
    path = index / f"{name}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path))
    result = np.asarray(work())
    with suppress(OSError), atomic(path) as unfinished:
        np.save(unfinished, result)
    return result


@cache
def _code_digest() -> str:
    """Marks that other code made cannot be compared with this code's."""
    code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return hashlib.sha256(code).hexdigest()
