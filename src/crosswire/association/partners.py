"""Which rows of several data sets belong together, and the splits that keep them together."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from crosswire.compute.randomness import address_generator
from crosswire.data.arrays import source_rows
from crosswire.data.copies import row_keys
from crosswire.data.dealing import DROPPED, TRAIN, Field, Positions
from crosswire.data.layout import Layout
from crosswire.data.rows import Rows
from crosswire.data.splits import SPLITS
from crosswire.errors import InputError
from crosswire.tidy import read_csv

_FEWEST_PAIRS = 2  # in each split
# Pairing by label repeats the scarcest channel's training rows up to so many times.
_MOST_USES = 2


@dataclass
class Source:
    """A channel's data set, with its three splits in turn."""

    name: str
    folder: Path
    rows: Rows
    layout: Layout
    lines: list[dict[str, str]]
    splits: NDArray[np.intp]
    grouped_by: str | None

    @classmethod
    def read(cls, name: str, folder: Path, grouped_by: str | None) -> Self:
        parts = [np.load(folder / f"{split}.npy") for split in SPLITS]
        lines = [line for split in SPLITS for line in read_csv(folder / f"{split}.csv")]
        splits = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        return cls(
            name, folder, np.concatenate(parts), Layout.load(folder), lines, splits, grouped_by
        )

    def column(self, name: str) -> list[str]:
        return [line[name] for line in self.lines]


class Partners(NamedTuple):
    pairs: dict[str, Positions]  # by split, (pairs, channels): each partner's row
    trained: list[Positions]  # by channel, all its training rows, with partners or without
    labels: dict[str, Positions] | None  # by split, each pair's class


def find_partners(sources: Sequence[Source], paired_by: str, seed: int) -> Partners:
    """`seed` chooses among the rows of one label or file. The splits do not depend on it."""
    keys = {"row": _rows, "file": _files, "label": _labels}[paired_by](sources)
    shared = set.intersection(*map(set, keys))
    splits = _joint_splits(sources, keys if paired_by != "label" else None)
    pairs, generator = {}, address_generator(seed, "partners")
    for number, split in enumerate(SPLITS):
        members: list[dict[Any, list[int]]] = [defaultdict(list) for _ in sources]
        for own, own_keys, own_splits in zip(members, keys, splits, strict=True):
            for row in generator.permutation(np.flatnonzero(own_splits == number)).tolist():
                own[own_keys[row]].append(row)
        uses = _MOST_USES if paired_by == "label" and number == TRAIN else 1
        found = [_zipped([own[key] for own in members], uses) for key in sorted(shared)]
        pairs[split] = generator.permutation(np.vstack([np.empty((0, len(keys)), np.intp), *found]))
    if min(map(len, pairs.values())) < _FEWEST_PAIRS:
        raise _refusal(sources, paired_by, keys, shared, pairs)
    labelled = next((own for own, source in enumerate(sources) if source.lines[0]["label"]), None)
    labels = None
    if labelled is not None:
        codes = Field.of(sources[labelled].column("label")).codes
        labels = {split: codes[rows[:, labelled]] for split, rows in pairs.items()}
    return Partners(pairs, [np.flatnonzero(own == TRAIN) for own in splits], labels)


def _zipped(rows: Sequence[list[int]], uses: int) -> Positions:
    count = min(max(map(len, rows)), uses * min(map(len, rows)))
    return np.column_stack([np.resize(np.array(each, np.intp), count) for each in rows])


def _rows(sources: Sequence[Source]) -> list[list[Any]]:
    places, totals = zip(*(source_rows(source.folder) for source in sources), strict=True)
    if len(set(totals)) > 1:
        counts = ", ".join(f"{s.name} has {n:,}" for s, n in zip(sources, totals, strict=True))
        raise InputError(
            f"paired_by: row needs equally many rows, but {counts}. So row {min(totals) + 1:,} has "
            "no partner, and the others may have slipped"
        )
    return [each.tolist() for each in places]


def _files(sources: Sequence[Source]) -> list[list[Any]]:
    """Names without their suffixes, and with as few of their folders as tell the files apart."""
    files = [source.column("file") for source in sources]
    parts = [{f: PurePosixPath(f.casefold()).with_suffix("").parts for f in own} for own in files]
    for depth in range(1, 1 + max(len(each) for own in parts for each in own.values())):
        names = [{file: "/".join(each[-depth:]) for file, each in own.items()} for own in parts]
        if all(len(set(own.values())) == len(own) for own in names):
            return [[named[file] for file in own] for named, own in zip(names, files, strict=True)]
    name, count = max(
        (Counter(own.values()).most_common(1)[0] for own in names), key=lambda c: c[1]
    )
    raise InputError(f"paired_by: file is ambiguous, since {count} files of one channel are {name}")


def _labels(sources: Sequence[Source]) -> list[list[Any]]:
    for source in sources:
        if not source.lines[0]["label"]:
            raise InputError(f"paired_by: label needs datasets.{source.name}.labels")
    return _as_one_field([source.column("label") for source in sources], loosely=False)


def _as_one_field(columns: Sequence[list[str]], loosely: bool) -> list[list[Any]]:
    """With one spelling for each value across the columns."""
    field = Field.of([text for column in columns for text in column], loosely)
    ends = np.cumsum(list(map(len, columns)))[:-1]
    return [each.tolist() for each in np.split(np.array(field.names)[field.codes], ends)]


def _joint_splits(sources: Sequence[Source], keys: Sequence[list[Any]] | None) -> list[Positions]:
    """Rows that a group or a key joins take one split: that of the first of them.

    A channel with `groups` comes first. Channels grouped by fields of one name share their groups.
    """
    links: list[list[Any]] = []
    named = _as_one_field([source.column("group") for source in sources], loosely=True)
    for own, source in enumerate(sources):
        groups = named[own] if source.grouped_by else source.column("group")
        links.append([(source.grouped_by or own, group) for group in groups])
    rows = np.arange(sum(map(len, links)))
    ends = [link for own in links for link in own] + [key for own in keys or () for key in own]
    numbers: dict[Any, int] = {}
    nodes = [numbers.setdefault(end, len(rows) + len(numbers)) for end in ends]
    edges = np.ones(len(nodes)), (np.resize(rows, len(nodes)), nodes)
    _, joined = connected_components(
        coo_array(edges, (len(rows) + len(numbers),) * 2), directed=False
    )
    later = np.repeat([not source.grouped_by for source in sources], list(map(len, links)))
    order, own_splits = (
        np.argsort(later, kind="stable"),
        np.concatenate([s.splits for s in sources]),
    )
    _, firsts, sets = np.unique(joined[order], return_index=True, return_inverse=True)
    splits = np.empty_like(rows)
    splits[order] = own_splits[order[firsts]][sets]
    found = np.split(splits, np.cumsum(list(map(len, links)))[:-1])
    for source, own_found in zip(sources, found, strict=True):
        copies, trained = row_keys([source.rows]), own_found == TRAIN
        own_found[trained & np.isin(copies, copies[~trained])] = DROPPED
    return found


def _refusal(
    sources: Sequence[Source],
    paired_by: str,
    keys: Sequence[list[Any]],
    shared: set[Any],
    pairs: Mapping[str, Positions],
) -> InputError:
    described = "; ".join(
        f"{source.name} has {len(set(own)):,}, such as {min(set(own) - shared or own)!r}"
        for source, own in zip(sources, keys, strict=True)
    )
    counts = ", ".join(f"{len(rows):,} for {split}" for split, rows in pairs.items())
    return InputError(
        f"paired_by: the channels share {len(shared):,} {paired_by}s ({described}). With each "
        f"group in one split, that gives too few pairs: {counts}"
    )
