"""What is known of data sets before they are extracted: their sizes, and what they may share."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from crosswire.catalogue import downloads, locate
from crosswire.data.arrays import array_rows, array_shape, array_splits
from crosswire.data.copies import Marks, recording_key, row_keys, shared_labels
from crosswire.data.corpus import Corpus
from crosswire.data.pictures import fingerprint
from crosswire.data.splits import split_sizes
from crosswire.settings.datasets import ArrayDataset, SourcedDataset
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
        return bool(_remembered(index, ["overlap", first.kind, *sorted(digests)], work))
    for array, other, digest in ((first, second, digests[0]), (second, first, digests[1])):
        if isinstance(array, ArrayDataset) and not isinstance(other, ArrayDataset):
            if downloads(array.source):
                return True
            path = locate(array.source)[0]
            return array_shape(path)[1] == other.size**2 and bool(
                _remembered(index, ["patch-like", digest], partial(_holds_patch_like_row, path))
            )
    return False


def training_rows(dataset: SourcedDataset, digest: str, index: Path) -> int | None:
    """The size of the training split before screening. None for an array yet to be downloaded."""
    if not isinstance(dataset, ArrayDataset):
        return split_sizes(dataset.patches)["train"]
    if downloads(dataset.source):
        return None
    keys = _remembered(index, ["marks", dataset.kind, digest], partial(_marks, dataset))
    return len(array_splits(locate(dataset.source)[0], keys, dataset.patches)["train"])


def _share_content(
    first: SourcedDataset, second: SourcedDataset, digests: tuple[str, str], index: Path
) -> bool:
    # In the order of the digests, so that the answer is the same either way round.
    ours, theirs = (
        _remembered(index, ["marks", dataset.kind, digest], partial(_marks, dataset))
        for digest, dataset in sorted(zip(digests, (first, second), strict=True))
    )
    return bool(len(ours) and len(theirs) and np.isin(*shared_labels(ours, theirs)).any())


def _marks(dataset: SourcedDataset) -> Marks:
    """Of all that the source holds, whichever part of it the settings would use."""
    paths = locate(dataset.source)
    if isinstance(dataset, ArrayDataset):
        return row_keys(array_rows(paths[0]))
    corpus = Corpus(paths, dataset.kind, min(_MOST_THREADS, os.cpu_count() or 1))
    work: Callable[[str, IO[bytes]], Any] = (
        _photo_fingerprint if dataset.kind == "images" else recording_key
    )
    marks = corpus.read(set(corpus.names), work)
    return np.array([marks[digest] for digest in sorted(marks)])


def _photo_fingerprint(_: str, file: IO[bytes]) -> Marks:
    from crosswire.data.images import read_photo  # loads the decoders and Numba

    return fingerprint(*read_photo(file))


def _holds_patch_like_row(path: Path) -> bool:
    """Patches of photos and recordings lie between 0 and 1."""
    ranges = ((chunk.min(axis=1), chunk.max(axis=1)) for chunk in array_rows(path))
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
    names = ("arrays", "copies", "corpus", "images", "overlap", "pictures", "sources")
    code = b"".join(Path(__file__).with_name(f"{name}.py").read_bytes() for name in names)
    return hashlib.sha256(code).hexdigest()
