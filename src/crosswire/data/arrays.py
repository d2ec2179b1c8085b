"""The rows of a user's array or table, with equal rows in one split."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import prod
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from crosswire import storage
from crosswire.data.copies import Keys, row_keys
from crosswire.data.dealing import (
    Fields,
    Positions,
    deal_items,
    first_of_each,
    members_of,
    ranks_within,
    require_classes,
)
from crosswire.data.formats import is_archive
from crosswire.data.idx import LABEL, holds_idx, idx_chunks
from crosswire.data.layout import Layout
from crosswire.data.origins import Origins, Record
from crosswire.data.row_tables import line, write_lines
from crosswire.data.rows import Rows, spans, write_rows
from crosswire.data.sources import Unusable, reading
from crosswire.data.splits import SPLITS, write_example
from crosswire.data.standard import fit_scale, standardised
from crosswire.data.tables.columns import ONLY_ARRAY, Choice, shortlist
from crosswire.data.tables.reading import Chunk, read_chunks
from crosswire.errors import InputError
from crosswire.settings.datasets import MAX_PATCHES, MAX_WIDTH, SPLIT, ArrayDataset, ImageDataset

logger = logging.getLogger(__name__)

_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # odd, so multiplying by it permutes the keys
_ROWS_FOR_A_GUESS = 256
_PLACES_FILE, _PLACES = "places.npz", "table of places"

RowDataset = ArrayDataset | ImageDataset  # the latter with a source of idx files


def array_chunks(dataset: RowDataset, paths: Sequence[Path]) -> Iterator[Chunk]:
    """All the rows, as float32 of (rows, *shape), within the limits."""
    count = 0
    for chunk in _source_chunks(dataset, paths):
        values, count = chunk.values, count + len(chunk.values)
        shape = values.shape[1:]
        if isinstance(dataset, ImageDataset):
            like = Layout.of_picture(dataset.shape)
            shape, values = like.shape, Layout(shape, "yx").resize(values, like).clip(0, 1)
        elif dataset.shape and prod(shape := dataset.shape) != values[0].size:
            raise InputError(f"shape: {paths[0].name} has {values[0].size:,} values a row")
        if prod(shape) > MAX_WIDTH or count > MAX_PATCHES:
            raise InputError(
                f"{paths[0]} has at least {count:,} rows of {prod(shape):,} values; an array can "
                f"have {MAX_PATCHES:,} rows of {MAX_WIDTH:,}"
            )
        yield chunk._replace(values=values.astype(np.float32, copy=False).reshape(-1, *shape))


def array_rows(dataset: RowDataset, paths: Sequence[Path]) -> Iterator[Rows]:
    return (chunk.values.reshape(len(chunk.values), -1) for chunk in array_chunks(dataset, paths))


def write_array_patches(dataset: RowDataset, paths: Sequence[Path], folder: Path) -> Origins:
    """Write the three splits, of `dataset.patches` rows in all at most."""
    name = paths[0].name if len(paths) == 1 else dataset.source
    with TemporaryFile(dir=folder) as file:
        first, keys, fields = _spooled(dataset, paths, file)
        shape = first.values.shape[1:]
        splits, originals = array_splits(name, keys, fields, dataset.patches)

        def gather(rows: Positions) -> Iterator[Rows]:
            for span in spans(len(rows), prod(shape)):
                # Mapped anew for each chunk, so that the pages read leave the job's memory.
                yield np.memmap(file, np.float32, "r", shape=(len(keys), prod(shape)))[rows[span]]

        layout = Layout.guess(shape, next(gather(splits["train"][:_ROWS_FOR_A_GUESS])))
        if isinstance(dataset, ArrayDataset) and dataset.shape and len(shape) == 1:
            layout = Layout(shape, "t")
        layout = layout._replace(channels=first.channels)
        if isinstance(dataset, ArrayDataset) and dataset.standardise:
            centre, spread = fit_scale(
                _by_channel(layout, rows) for rows in gather(splits["train"])
            )
            layout = layout._replace(centre=centre, spread=spread)
        for split, rows in splits.items():
            chunks = (_scaled(layout, chunk) for chunk in gather(rows))
            write_rows(folder / f"{split}.npy", (len(rows), prod(shape)), chunks)
            write_lines(folder, split, (line(name, fields, r, f"row {originals[r]}") for r in rows))
        write_example(folder, {"patch": _scaled(layout, next(gather(splits["train"][:1])))[0]})
    layout.save(folder)
    places = np.concatenate([splits[split] for split in SPLITS])
    storage.save(folder / _PLACES_FILE, _PLACES, {"rows": places}, {"total": len(keys)})
    if first.channels not in ((), (ONLY_ARRAY,)):
        logger.info("The values are those of %s.", shortlist(first.channels))
    records = [Record(name, split, len(rows)) for split, rows in splits.items()]
    return Origins(records, train=np.zeros(len(splits["train"]), np.int32))


def source_rows(folder: Path) -> tuple[Positions, int]:
    """Where in the source each row of the three splits in turn lies, and how many rows it has."""
    arrays, facts = storage.load(folder / _PLACES_FILE, _PLACES)
    return arrays["rows"], facts["total"]


def array_splits(
    name: str, keys: Keys, fields: Fields, patches: int
) -> tuple[dict[str, Positions], Positions]:
    """Each split's rows, in an order that their values fix and any run of which is fair.

    Also each row's first copy.
    """
    distinct, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
    if len(distinct) < 3:
        raise InputError(
            f"{name} has {len(distinct)} distinct row(s), but training, test and validation splits "
            "that share no row need at least 3"
        )
    # Each further copy of a row gets the next key, so that copies do not lie side by side.
    order = np.argsort((keys + ranks_within(copies).view(np.uint64)) * _SCATTER)
    members = members_of(deal_items(copies, fields)[order], fields.take(order))
    splits = {split: order[items] for split, items in first_of_each(members, patches).items()}
    require_classes(fields, splits["train"])
    return splits, firsts[copies]


def _source_chunks(dataset: RowDataset, paths: Sequence[Path]) -> Iterator[Chunk]:
    path = paths[0]
    if (
        isinstance(dataset, ImageDataset)
        or len(paths) > 1
        or path.is_dir()
        or is_archive(path.name)
    ):
        if not holds_idx(paths):
            raise InputError(f"{path} holds no idx files; any other array's source is one file")
        yield from idx_chunks(paths, "".join(getattr(dataset, "values", ())))
        return
    choice = Choice(
        dataset.values,
        list(dataset.roles().values()),
        [SPLIT] * (dataset.splits is None),
        **dataset.model_dump(include={"sheet", "separator", "decimal"}),
    )
    try:
        with reading(path), path.open("rb") as file:
            yield from read_chunks(path.name, file, choice)
    except Unusable as reason:
        raise InputError(f"{path}: {reason}") from None


def _spooled(
    dataset: RowDataset, paths: Sequence[Path], file: IO[bytes]
) -> tuple[Chunk, Keys, Fields]:
    """Copy the rows to `file`. Returns the first of them, and every row's key and fields."""
    keys, texts, first = [], defaultdict[str, list[str]](list), None
    for chunk in array_chunks(dataset, paths):
        first = first or chunk._replace(values=chunk.values[:1].copy())
        rows = np.ascontiguousarray(chunk.values.reshape(len(chunk.values), -1))
        file.write(rows.data)
        keys.append(row_keys([rows]))
        for field, values in chunk.fields.items():
            known: dict[str, str] = {}  # so that equal texts take their memory once
            texts[field] += map(known.setdefault, values, values)
    file.flush()
    assert first is not None
    roles = {"splits": SPLIT} if SPLIT in texts and dataset.splits is None else {}
    roles |= dataset.roles() if first.channels else {"labels": LABEL}
    if not first.channels and dataset.groups:
        raise InputError("groups: idx files have no field to group by")
    return first, np.concatenate(keys), Fields.of({role: texts[f] for role, f in roles.items()})


def _by_channel(layout: Layout, rows: Rows) -> NDArray[Any]:
    """(rows, channels, values). Each column of a flat row is a channel."""
    if len(layout.shape) == 1:
        return rows[:, :, None]
    return layout.planes(rows).reshape(len(rows), layout.plane_shape[0], -1)


def _scaled(layout: Layout, rows: Rows) -> Rows:
    if not layout.spread:
        return rows
    scaled = standardised(_by_channel(layout, rows), layout.centre, layout.spread)
    return layout.rows(scaled.reshape(len(rows), *layout.plane_shape))
