"""Windows of recordings: split by group, file or separate stretch, with shares by length.

Each recording is read once, and its frames go to a scratch file. Windows are drawn from there once
the usable length of every recording is known.
"""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from threading import Lock
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosswire.data.corpus import Corpus
from crosswire.data.dealing import Fields, deal_items, first_of_each, members_of, require_classes
from crosswire.data.fields import file_fields
from crosswire.data.origins import STRETCH, Origins, Record
from crosswire.data.row_tables import line, write_repeated
from crosswire.data.rows import Rows
from crosswire.data.sources import Unusable
from crosswire.data.splits import HELD_OUT, apportion, draws, row_order, source_order, split_sizes
from crosswire.settings.datasets import FileDataset

_STRETCHES = 25  # the fewest that divide into 80%, 16% and 4%

Indices = NDArray[np.int64]


class Framing(NamedTuple):
    """Lengths in frames, and in the unit of time in which data sets are screened."""

    page: int  # the windows that start in one page of the scratch file
    gap: int  # windows that start this far apart share no sample
    long: float  # a recording from which stretches may be held out
    frame_time: float
    window_time: float


class Track(NamedTuple):
    """A recording's frames in the scratch file."""

    pages: list[int]  # byte offsets; a page also holds the frames that finish its last window
    usable: Indices  # (n, 2): the ranges of frames at which a window may start
    key: np.uint64  # equal for copies
    lot: str  # hexadecimal; it fixes the recording's split and its draws

    @property
    def length(self) -> int:
        return _length(self.usable)


class Stretch(NamedTuple):
    """A recording or a part of one: what is dealt to a split."""

    digest: str
    part: int
    starts: Indices  # ranges of frames, as in Track.usable


class Windows(NamedTuple):
    """A split's rows, in their stored order."""

    digests: NDArray[np.object_]
    frames: Indices
    pages: Indices  # the byte offset of each one's page
    stretches: list[tuple[Stretch, int]]  # with the number drawn from each
    owners: Indices  # each row's position among `stretches`


class Scratch:
    """A file to which threads append, and which vanishes with the process."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, Lock()

    def append(self, frames: Rows) -> int:
        with self._lock:
            offset = self._file.tell()
            self._file.write(frames.data)
        return offset

    def read(self, offsets: Indices, length: int, width: int) -> Rows:
        """(offsets, length, width): the frames from each offset on."""
        self._file.flush()
        descriptor = self._file.fileno()
        data = b"".join(os.pread(descriptor, 4 * length * width, at) for at in offsets.tolist())
        return np.frombuffer(data, np.float32).reshape(-1, length, width)


def draw_windows(
    dataset: FileDataset, corpus: Corpus, tracks: dict[str, Track], framing: Framing, folder: Path
) -> tuple[dict[str, Windows], Origins]:
    """Choose every split's windows, and write the tables of their files, labels and groups."""
    _skip_copies(corpus, tracks)
    corpus.require_most()
    digests = list(tracks)
    by_file = (
        file_fields(dataset, [corpus.names[d] for d in digests], corpus.every_name)
        if tracks
        else Fields()
    )
    stretches = list(cut_stretches(tracks, framing, by_file))
    if len(stretches) < 3:
        raise corpus.refusal("at least 3, or one that is several patches long")
    order = source_order(f"{tracks[stretch.digest].lot} {stretch.part}" for stretch in stretches)
    stretches, places = [stretches[i] for i in order], {d: i for i, d in enumerate(digests)}
    fields = by_file.take([places[stretch.digest] for stretch in stretches])
    members = members_of(deal_items(np.arange(len(stretches)), fields), fields)
    if dataset.one_patch_a_file:
        members = first_of_each(members, dataset.patches)
    cut_up = {stretch.digest for stretch in stretches if stretch.part}
    windows = {}
    for split, items in members.items():
        dealt = [stretches[item] for item in items]
        total = len(dealt) if dataset.one_patch_a_file else split_sizes(dataset.patches)[split]
        shares = apportion(total, [_length(stretch.starts) for stretch in dealt])
        if split == "train":
            require_classes(fields, items[shares > 0])
        rows = row_order(total)
        windows[split] = _draw(
            list(zip(dealt, shares.tolist(), strict=True)), tracks, framing, rows
        )
        lines = []
        for item, (digest, part, _) in zip(items.tolist(), dealt, strict=True):
            name = corpus.names[digest]
            lines.append(line(name, fields, item, f"{name} {part}" if digest in cut_up else name))
        write_repeated(folder, split, lines, shares.tolist(), rows)
    corpus.skip_unused({s.digest for each in windows.values() for s, _ in each.stretches})
    return windows, _origins(windows, corpus.names, tracks, cut_up, framing)


def cut_stretches(
    tracks: Mapping[str, Track], framing: Framing, fields: Fields
) -> Iterator[Stretch]:
    """Keep recordings whole, but cut up one that is over a fifth of them all, or a whole class."""
    lengths = [track.length for track in tracks.values()]
    total, whole = sum(lengths), fields.groups or fields.splits
    classes = np.bincount(fields.labels.codes)[fields.labels.codes] if fields.labels else None
    for place, ((digest, track), length) in enumerate(zip(tracks.items(), lengths, strict=True)):
        wanted = 1
        if classes is not None and classes[place] == 1:
            wanted = _STRETCHES
        elif 5 * length > total and (length >= framing.long or len(tracks) < 3):
            wanted = round(_STRETCHES * length / total)
        if whole or (parts := min(wanted, length // (2 * framing.gap))) < 2:
            yield Stretch(digest, 0, track.usable)
            continue
        for part, (first, end) in enumerate(
            pairwise(np.linspace(0, length, parts + 1).astype(int))
        ):
            last = end - 1 - (framing.gap if end < length else 0)
            low, high = _nth(track.usable, np.array([first, last]))
            yield Stretch(digest, part, track.usable.clip(low, high + 1))


def _draw(
    shares: list[tuple[Stretch, int]], tracks: Mapping[str, Track], framing: Framing, order: Indices
) -> Windows:
    frames, pages = [], []
    for (digest, part, starts), share in shares:
        if share:
            ranks = draws(tracks[digest].lot, share, [_length(starts)], part)[:, 0]
            frames.append(_nth(starts, ranks))
            pages.append(np.take(tracks[digest].pages, frames[-1] // framing.page))
    owners = np.repeat(np.arange(len(shares)), [share for _, share in shares])[order]
    digests = np.array([stretch.digest for stretch, _ in shares], object)[owners]
    return Windows(
        digests, np.concatenate(frames)[order], np.concatenate(pages)[order], shares, owners
    )


def _skip_copies(corpus: Corpus, tracks: dict[str, Track]) -> None:
    """Of files with the same samples, keep the one with the lowest digest."""
    originals: dict[np.uint64, str] = {}
    for digest in sorted(tracks):
        if (original := originals.setdefault(tracks[digest].key, digest)) != digest:
            corpus.skip(digest, Unusable(f"duplicate: {corpus.names[original]}"))
            del tracks[digest]


def _origins(
    windows: Mapping[str, Windows],
    names: Mapping[str, str],
    tracks: Mapping[str, Track],
    cut_up: set[str],
    framing: Framing,
) -> Origins:
    def times(first: Indices, last: Indices) -> NDArray[np.float64]:
        """From the start of the window at one frame to the end of the window at another."""
        step = framing.frame_time
        return np.stack([first * step, last * step + framing.window_time], axis=-1)

    counts: Counter[tuple[str, str]] = Counter()
    for split, each in windows.items():
        for stretch, share in each.stretches:
            counts[stretch.digest, split] += share
    places, train = {pair: place for place, pair in enumerate(counts)}, windows["train"]
    held = [
        (places[digest, split], *times(starts.min(), starts.max() - 1))
        for split in HELD_OUT
        for (digest, _, starts), _ in windows[split].stretches
        if digest in cut_up
    ]
    records = np.array(
        [places[stretch.digest, "train"] for stretch, _ in train.stretches], np.int32
    )
    return Origins(
        records=[Record(names[digest], split, count) for (digest, split), count in counts.items()],
        train=records[train.owners],
        marks=np.array([tracks[digest].key for digest, _ in counts]),
        seconds=times(train.frames, train.frames),
        held_stretches=np.array(held, STRETCH),
    )


def _length(ranges: Indices) -> int:
    return int((ranges[:, 1] - ranges[:, 0]).sum())


def _nth(ranges: Indices, ranks: Indices) -> Indices:
    """The values at `ranks` in the ranges laid end to end."""
    ends = (ranges[:, 1] - ranges[:, 0]).cumsum()
    which = ends.searchsorted(ranks, side="right")
    values: Indices = ranges[which, 1] - (ends[which] - ranks)
    return values
