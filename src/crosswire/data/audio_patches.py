"""Patches of sound: squares of each recording's spectrogram, or all of it fitted into one."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from crosswire.data.audio import sound_blocks
from crosswire.data.copies import recording_key
from crosswire.data.corpus import Corpus
from crosswire.data.layout import Layout
from crosswire.data.origins import Origins
from crosswire.data.recordings import Framing, Scratch, Track, draw_windows
from crosswire.data.rows import Rows, spans, write_rows
from crosswire.data.sources import Unusable
from crosswire.data.spectrogram import Spectrogram, as_patches
from crosswire.data.splits import write_example
from crosswire.settings.datasets import AudioDataset

SILENCE = 0.1  # 90 dB below full scale, which is just above 16-bit dither
_LONG_SECONDS = 60
_PAGE_FRAMES = 4096


def framing_of(spectrogram: Spectrogram, size: int) -> Framing:
    # The gap keeps patches from sharing a sample even through the resampler.
    gap, step = size + spectrogram.window // spectrogram.hop + 1, spectrogram.hop / spectrogram.rate
    seconds = (size - 1) * step + spectrogram.window / spectrogram.rate
    return Framing(_PAGE_FRAMES, gap, _LONG_SECONDS / step, step, seconds)


def write_audio_patches(dataset: AudioDataset, corpus: Corpus, folder: Path) -> Origins:
    """Write the three splits."""
    spectrogram, size = Spectrogram.of(dataset), dataset.size
    framing = framing_of(spectrogram, size)
    if dataset.one_patch_a_file:
        framing = framing._replace(window_time=np.inf)
    with TemporaryFile(dir=folder) as file:
        scratch = Scratch(file)
        tracks = corpus.read(set(corpus.names), partial(_analyse, dataset, spectrogram, scratch))
        windows, origins = draw_windows(dataset, corpus, tracks, framing, folder)
        offsets = {s: w.pages + 4 * size * (w.frames % _PAGE_FRAMES) for s, w in windows.items()}
        for split, stored in offsets.items():
            frames = (
                scratch.read(stored[span], size, size) for span in spans(len(stored), size**2)
            )
            write_rows(folder / f"{split}.npy", (len(stored), size**2), map(as_patches, frames))
        early = np.argsort(windows["train"].frames, kind="stable")[:16]  # quick to decode again
        patches = as_patches(scratch.read(offsets["train"][early], size, size))
    loudest = patches.mean(axis=1).argmax()
    digest, frame = (column[early[loudest]] for column in windows["train"][:2])
    length = round(_LONG_SECONDS / framing.frame_time) if dataset.one_patch_a_file else size
    waveform = corpus.read({digest}, partial(_waveform, spectrogram, length, frame))[digest]
    write_example(
        folder, {"patch": patches[loudest], "waveform": waveform, "rate": spectrogram.rate}
    )
    Layout((size, size), "yx").save(folder)
    return origins


def _analyse(
    dataset: AudioDataset, spectrogram: Spectrogram, scratch: Scratch, digest: str, file: IO[bytes]
) -> Track:
    key, size = recording_key(digest, file), dataset.size
    blocks = sound_blocks(file, spectrogram.rate, spectrogram.max_hz)
    analysed: Iterable[Rows] = spectrogram.pages(blocks, size, _PAGE_FRAMES)
    if dataset.one_patch_a_file:
        analysed = [spectrogram.whole(blocks, size)]
    pages: list[int] = []
    audible = []
    for page in analysed:
        loud_so_far = np.cumsum(np.append(0, page.max(axis=1) > SILENCE))
        heard = loud_so_far[size:] > loud_so_far[:-size]
        edges = np.flatnonzero(np.diff(heard, prepend=False, append=False))
        audible.append(edges.reshape(-1, 2) + len(pages) * _PAGE_FRAMES)
        pages.append(scratch.append(page))
    track = Track(pages, np.concatenate(audible), key, digest)
    if not track.length:
        raise Unusable("silent")
    return track


def _waveform(spectrogram: Spectrogram, length: int, frame: int, _: str, file: IO[bytes]) -> Rows:
    """The samples at the centres of a patch's windows, from each block's loudest channel."""
    start = frame * spectrogram.hop + (spectrogram.window - spectrogram.hop) // 2
    end = start + length * spectrogram.hop
    pieces = [np.empty(0, np.float32)]
    for block in sound_blocks(file, spectrogram.rate):
        if len(piece := block[max(start, 0) : end]):
            pieces.append(piece[:, piece.std(axis=0).argmax()])
        start, end = start - len(block), end - len(block)
        if end <= 0:
            break
    return np.concatenate(pieces)
