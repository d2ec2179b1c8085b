"""A source's patches without the training rows that a study's targets hold out."""

import logging
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crosswire.data.copies import Keys, row_keys, shared_labels
from crosswire.data.layout import Layout
from crosswire.data.origins import Origins, Record, read_origins, read_records, write_origins
from crosswire.data.row_tables import read_lines, write_lines
from crosswire.data.rows import Rows, read_rows, shape_of, spans, write_rows
from crosswire.data.scratch import writing_in
from crosswire.data.splits import HELD_OUT, SPLITS, write_example
from crosswire.errors import InputError

logger = logging.getLogger(__name__)

Mask = NDArray[np.bool_]
_REASON = "held out by "


def write_screened(patches: Path, targets: Mapping[str, Path], folder: Path) -> None:
    """Fill `folder` with `patches`, less the training rows that any of `targets` holds out.

    A row that several targets hold out is counted for the first by name.
    """
    origins, keys = read_origins(patches), row_keys(read_rows(patches / "train.npy"))
    skipped = [record for record in read_records(patches) if record.skipped]
    kept = np.ones(len(keys), bool)
    for name, target in sorted(targets.items()):
        held = kept & _in_splits(origins, keys, target, HELD_OUT)
        kept &= ~held
        skipped += [
            Record(origins.records[record].file, patches=count, skipped=_REASON + name)
            for record, count in Counter(origins.train[held].tolist()).items()
        ]
        logger.info(
            "Dropped %d of %d training patches, which %s holds out.", held.sum(), len(keys), name
        )
    if not kept.any():
        raise InputError(
            f"all {len(keys):,} training patches of this source (such as those from "
            f"{origins.records[origins.train[0]].file}) are in the test or validation data of "
            f"{' or '.join(sorted(targets))}; give it data of its own"
        )
    with writing_in(folder):
        for split in HELD_OUT:
            for name in (f"{split}.npy", f"{split}.csv"):
                shutil.copyfile(patches / name, folder / name)
        write_lines(folder, "train", compress(read_lines(patches, "train"), kept))
        Layout.load(patches).save(folder)
        shape = (int(kept.sum()), shape_of(patches / "train.npy")[1])
        write_rows(folder / "train.npy", shape, _kept_rows(patches / "train.npy", kept))
        write_origins(folder, _kept_origins(origins, kept), skipped)
        _write_kept_example(patches, keys[~kept], folder)


def dropped(folder: Path) -> dict[str, int]:
    """How many training patches screening dropped from `folder`, by target."""
    counts: Counter[str] = Counter()
    for record in read_records(folder):
        if record.skipped.startswith(_REASON):
            counts[record.skipped.removeprefix(_REASON)] += record.patches
    return dict(sorted(counts.items()))


def shared_with(patches: Path, target: Path) -> Mask:
    """The training rows of `patches` that any split of `target` holds, or holds the file of."""
    keys = row_keys(read_rows(patches / "train.npy"))
    return _in_splits(read_origins(patches), keys, target, SPLITS)


def _in_splits(origins: Origins, keys: Keys, target: Path, splits: Sequence[str]) -> Mask:
    chunks = (chunk for split in splits for chunk in read_rows(target / f"{split}.npy"))
    return np.isin(keys, row_keys(chunks)) | _from_files(origins, read_origins(target), splits)


def _from_files(source: Origins, target: Origins, splits: Sequence[str]) -> Mask:
    """The training rows from a picture, a recording or a stretch of one in `target`'s splits."""
    if source.marks is None or target.marks is None or source.marks.ndim != target.marks.ndim:
        return np.zeros(len(source.train), bool)
    own, theirs = shared_labels(source.marks, target.marks)
    whole = np.array([record.split in splits for record in target.records])
    whole[target.held_stretches["record"]] = "train" in splits
    labels = own[source.train]
    held = np.isin(labels, theirs[whole])
    if source.seconds is not None:
        starts, ends = source.seconds.T
        for record, start, end in target.held_stretches:
            held |= (labels == theirs[record]) & (starts < end) & (ends > start)
    return held


def _kept_rows(path: Path, kept: Mask) -> Iterator[Rows]:
    for span, chunk in zip(spans(*shape_of(path)), read_rows(path), strict=True):
        yield chunk[kept[span]]


def _kept_origins(origins: Origins, kept: Mask) -> Origins:
    lost = np.bincount(origins.train[~kept], minlength=len(origins.records)).tolist()
    records = [
        record._replace(patches=record.patches - count)
        for record, count in zip(origins.records, lost, strict=True)
    ]
    seconds = None if origins.seconds is None else origins.seconds[kept]
    left = [place for place, record in enumerate(records) if record.patches or not lost[place]]
    return replace(origins, records=records, train=origins.train[kept], seconds=seconds).select(
        left
    )


def _write_kept_example(patches: Path, dropped_keys: Keys, folder: Path) -> None:
    with np.load(patches / "example.npz") as stored:
        example = dict(stored)
    if row_keys([example["patch"][None]])[0] in dropped_keys:
        example = {"patch": next(read_rows(folder / "train.npy"))[0]}
    write_example(folder, example)
