"""Patches of recordings: split by file or by separate stretches, with shares by length.

Each recording is analysed once, and its spectrogram goes to a scratch file (30 MB an hour at the
defaults). Patches are drawn from there once the usable length of every recording is known.
"""

import os
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosswire.data.audio import sound_blocks
from crosswire.data.copies import recording_key
from crosswire.data.corpus import Corpus
from crosswire.data.origins import STRETCH, Origins, Record
from crosswire.data.rows import Rows, spans, write_rows
from crosswire.data.sources import Unusable
from crosswire.data.spectrogram import Spectrogram, as_patches
from crosswire.data.splits import (
    HELD_OUT,
    apportion,
    deal,
    draws,
    row_order,
    source_order,
    split_sizes,
    write_example,
)
from crosswire.settings.datasets import AudioDataset

SILENCE = 0.1  # 90 dB below full scale, which is just above 16-bit dither
_LONG_SECONDS = 60
_STRETCHES = 25  # the fewest that divide into 80%, 16% and 4%
_PAGE_FRAMES = 4096

Indices = NDArray[np.int64]


class Track(NamedTuple):
    """A recording's spectrogram in the scratch file."""

    pages: list[int]  # byte offsets; a page also holds the frames that finish its last patch
    audible: Indices  # (n, 2): the ranges of frames at which a patch that is not silent starts

    @property
    def length(self) -> int:
        return _length(self.audible)


class Stretch(NamedTuple):
    """A recording or a part of one: what is dealt to a split."""

    digest: str
    part: int
    starts: Indices  # ranges of frames, as in Track.audible


class Scratch:
    """A file to which threads append, and which vanishes with the process."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, Lock()

    def append(self, frames: Rows) -> int:
        with self._lock:
            offset = self._file.tell()
            self._file.write(frames.data)
            self._file.flush()
        return offset

    def patches(self, offsets: Indices, size: int) -> Rows:
        descriptor = self._file.fileno()
        data = b"".join(os.pread(descriptor, 4 * size * size, at) for at in offsets.tolist())
        return as_patches(np.frombuffer(data, np.float32).reshape(-1, size, size))


def write_audio_patches(dataset: AudioDataset, corpus: Corpus, folder: Path) -> Origins:
    """Write the three splits."""
    spectrogram, size = Spectrogram.of(dataset), dataset.size
    drawn: dict[str, list[tuple[Stretch, Indices]]] = {}  # by split, with the patches' first frames
    examples, orders = [], {}
    with TemporaryFile(dir=folder) as file:
        scratch = Scratch(file)
        analysed = corpus.read(set(corpus.names), partial(_analyse, spectrogram, size, scratch))
        keys = {digest: key for digest, (key, _) in analysed.items()}
        _skip_copies(corpus, keys)
        tracks = {digest: analysed[digest][1] for digest in corpus.names}
        stretches = list(cut_stretches(tracks, spectrogram, size))
        if len(stretches) < 3:
            raise corpus.refusal("at least 3, or one that is several patches long")
        order = source_order(f"{stretch.digest} {stretch.part}" for stretch in stretches)
        for split, members in deal(order).items():
            total = split_sizes(dataset.patches)[split]
            dealt = [stretches[member] for member in members]
            shares = apportion(total, [_length(stretch.starts) for stretch in dealt])
            offsets = []
            for stretch, share in zip(dealt, shares.tolist(), strict=True):
                digest, part, starts = stretch
                frames = _nth(starts, draws(digest, share, [_length(starts)], part)[:, 0])
                page, frame = np.divmod(frames, _PAGE_FRAMES)
                offsets.append(np.take(tracks[digest].pages, page) + 4 * size * frame)
                drawn.setdefault(split, []).append((stretch, frames))
                if split == "train" and share:
                    early = np.argsort(frames)[:16]  # quick to decode again
                    examples.append((part, digest, frames[early], offsets[-1][early]))
            orders[split] = row_order(total)
            stored = np.concatenate(offsets)[orders[split]]
            chunks = (scratch.patches(stored[span], size) for span in spans(total, size**2))
            write_rows(folder / f"{split}.npy", (total, size**2), chunks)
        _, digest, frames, places = min(examples, key=lambda example: example[0])
        patches = scratch.patches(places, size)
    loudest = patches.mean(axis=1).argmax()
    waveform = corpus.read({digest}, partial(_waveform, spectrogram, size, frames[loudest]))[digest]
    write_example(
        folder, {"patch": patches[loudest], "waveform": waveform, "rate": spectrogram.rate}
    )
    return _origins(drawn, orders["train"], corpus.names, keys, spectrogram, size)


def cut_stretches(
    tracks: dict[str, Track], spectrogram: Spectrogram, size: int
) -> Iterator[Stretch]:
    """Keep recordings whole, but cut up a long one that holds over a fifth of all the sound."""
    total = sum(track.length for track in tracks.values())
    # Patches that start this many frames apart share no sample, even through the resampler.
    gap = size + spectrogram.window // spectrogram.hop + 1
    long = _LONG_SECONDS * spectrogram.rate / spectrogram.hop
    for digest, track in tracks.items():
        length, parts = track.length, 1
        if 5 * length > total and (length >= long or len(tracks) < 3):
            parts = max(1, min(round(_STRETCHES * length / total), length // (2 * gap)))
        edges = np.linspace(0, length, parts + 1).astype(np.int64)
        for part, (first, end) in enumerate(pairwise(edges)):
            last = end - 1 - (gap if end < length else 0)
            low, high = _nth(track.audible, np.array([first, last]))
            yield Stretch(digest, part, track.audible.clip(low, high + 1))


def _analyse(
    spectrogram: Spectrogram, size: int, scratch: Scratch, digest: str, file: IO[bytes]
) -> tuple[np.uint64, Track]:
    key = recording_key(digest, file)
    pages: list[int] = []
    audible = []
    blocks = sound_blocks(file, spectrogram.rate, spectrogram.max_hz)
    for page in spectrogram.pages(blocks, size, _PAGE_FRAMES):
        loud_so_far = np.cumsum(np.append(0, page.max(axis=1) > SILENCE))
        heard = loud_so_far[size:] > loud_so_far[:-size]
        edges = np.flatnonzero(np.diff(heard, prepend=False, append=False))
        audible.append(edges.reshape(-1, 2) + len(pages) * _PAGE_FRAMES)
        pages.append(scratch.append(page))
    track = Track(pages, np.concatenate(audible))
    if not track.length:
        raise Unusable("silent")
    return key, track


def _skip_copies(corpus: Corpus, keys: dict[str, np.uint64]) -> None:
    """Of files with the same samples, keep the one with the lowest digest."""
    originals: dict[np.uint64, str] = {}
    for digest, key in sorted(keys.items()):
        if (original := originals.setdefault(key, digest)) != digest:
            corpus.skip(digest, Unusable(f"duplicate: {corpus.names[original]}"))


def _origins(
    drawn: dict[str, list[tuple[Stretch, Indices]]],
    train_order: NDArray[np.intp],
    names: dict[str, str],
    keys: dict[str, np.uint64],
    spectrogram: Spectrogram,
    size: int,
) -> Origins:
    def seconds(first: Indices, last: Indices) -> NDArray[np.float64]:
        """From the start of the patch at one frame to the end of the patch at another."""
        end = (last + size - 1) * spectrogram.hop + spectrogram.window
        return np.stack([first * spectrogram.hop, end], axis=-1) / spectrogram.rate

    counts: Counter[tuple[str, str]] = Counter()
    for split, stretches in drawn.items():
        for stretch, frames in stretches:
            counts[stretch.digest, split] += len(frames)
    places = {pair: place for place, pair in enumerate(counts)}
    cut_up = {stretch.digest for dealt in drawn.values() for stretch, _ in dealt if stretch.part}
    held = [
        (places[digest, split], *seconds(starts.min(), starts.max() - 1))
        for split in HELD_OUT
        for (digest, _, starts), _ in drawn[split]
        if digest in cut_up
    ]
    train = [
        np.full(len(at), places[part.digest, "train"], np.int32) for part, at in drawn["train"]
    ]
    frames = np.concatenate([frames for _, frames in drawn["train"]])[train_order]
    return Origins(
        records=[Record(names[digest], split, count) for (digest, split), count in counts.items()],
        train=np.concatenate(train)[train_order],
        marks=np.array([keys[digest] for digest, _ in counts]),
        seconds=seconds(frames, frames),
        held_stretches=np.array(held, STRETCH),
    )


def _waveform(spectrogram: Spectrogram, size: int, frame: int, _: str, file: IO[bytes]) -> Rows:
    """The samples at the centres of a patch's windows, from each block's loudest channel."""
    start = frame * spectrogram.hop + (spectrogram.window - spectrogram.hop) // 2
    end = start + size * spectrogram.hop
    pieces = []
    for block in sound_blocks(file, spectrogram.rate):
        if len(piece := block[max(start, 0) : end]):
            pieces.append(piece[:, piece.std(axis=0).argmax()])
        start, end = start - len(block), end - len(block)
        if end <= 0:
            break
    return np.concatenate(pieces)


def _length(ranges: Indices) -> int:
    return int(np.diff(ranges).sum())


def _nth(ranges: Indices, ranks: Indices) -> Indices:
    """The values at `ranks` in the ranges laid end to end."""
    ends = np.cumsum(np.diff(ranges))
    which = np.searchsorted(ends, ranks, side="right")
    values: Indices = ranges[which, 1] - (ends[which] - ranks)
    return values
