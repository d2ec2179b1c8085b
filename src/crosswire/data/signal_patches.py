"""Windows of any sensor's recordings, with the channels on a common scale."""

import logging
from collections.abc import Iterator, Mapping
from functools import partial
from math import prod
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

import mmh3
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from crosswire.data.corpus import Corpus
from crosswire.data.layout import Layout
from crosswire.data.origins import Origins
from crosswire.data.recordings import Framing, Scratch, Track, Windows, draw_windows
from crosswire.data.rows import Rows, spans, write_rows
from crosswire.data.sources import Unusable
from crosswire.data.splits import write_example
from crosswire.data.standard import fit_scale, standardised
from crosswire.data.tables.columns import UNNAMED, Choice, plain, shortlist
from crosswire.data.tables.reading import Chunk, read_chunks
from crosswire.errors import InputError
from crosswire.settings.datasets import MAX_WIDTH, SignalDataset

logger = logging.getLogger(__name__)

_PAGE_MOMENTS = 1 << 16
_LONG_WINDOWS = 120


class Recording(NamedTuple):
    track: Track
    channels: tuple[str, ...]
    # Its first moment, kept apart since float32 would round a large offset's detail away.
    origin: NDArray[np.float64]


def signal_chunks(dataset: SignalDataset, name: str, file: IO[bytes]) -> Iterator[Chunk]:
    choice = Choice(dataset.values, (), (), True, dataset.sheet, dataset.separator, dataset.decimal)
    return read_chunks(name, file, choice)


def signal_layout(dataset: SignalDataset, channels: tuple[str, ...]) -> Layout:
    layout = Layout((len(channels), dataset.window), "ct", channels)
    if dataset.spectrogram:
        shape = _spectra(np.zeros((1, 1, dataset.window), np.float32)).shape[2:]
        layout = Layout((len(channels), *shape), "cyx", channels)
    if prod(layout.shape) > MAX_WIDTH:
        raise InputError(
            f"window: {dataset.window:,} moments of {len(channels):,} channels make "
            f"{prod(layout.shape):,} values, and a row can have {MAX_WIDTH:,}. Shorten the "
            "window, or choose channels with `values`"
        )
    return layout


def read_recording(
    dataset: SignalDataset,
    names: Mapping[str, str],
    scratch: Scratch | None,
    digest: str,
    file: IO[bytes],
) -> Recording:
    """Its key stands for its values, so that the way in which they were saved has no say."""
    pages, moments, hashed, varies = [], 0, mmh3.mmh3_x64_128(), False
    whole = _PAGE_MOMENTS + dataset.window - 1
    for values, channels, _ in signal_chunks(dataset, names[digest], file):
        if not moments:
            origin, waiting = values[0].astype(float), np.empty((0, len(channels)), np.float32)
        hashed.update(np.ascontiguousarray(values + 0.0, np.float32).data)
        waiting = np.concatenate([waiting, (values - origin).astype(np.float32, order="C")])
        moments, varies = moments + len(values), varies or bool(waiting.any())
        while len(waiting) >= whole:
            pages.append(scratch.append(waiting[:whole]) if scratch else 0)
            waiting = waiting[_PAGE_MOMENTS:]
    if moments < dataset.window:
        raise Unusable(f"shorter than one window: it has {moments:,} moments")
    if not varies:
        raise Unusable("blank")
    pages.append(scratch.append(waiting) if scratch else 0)
    lot, starts = hashed.digest().hex(), np.array([[0, moments - dataset.window + 1]])
    return Recording(Track(pages, starts, np.uint64(int(lot[:16], 16)), lot), channels, origin)


def write_signal_patches(dataset: SignalDataset, corpus: Corpus, folder: Path) -> Origins:
    """Write the three splits."""
    length = dataset.window
    framing = Framing(_PAGE_MOMENTS, length, _LONG_WINDOWS * length, 1, length)
    with TemporaryFile(dir=folder) as file:
        scratch, names = Scratch(file), dict(corpus.names)
        found = corpus.read(set(names), partial(read_recording, dataset, names, scratch))
        tracks = {digest: recording.track for digest, recording in found.items()}
        windows, origins = draw_windows(dataset, corpus, tracks, framing, folder)
        first = min(tracks, key=names.__getitem__)
        layout = signal_layout(dataset, found[first].channels)
        places = _channel_places({digest: found[digest] for digest in tracks}, first, names)

        def traces(chosen: Windows) -> Iterator[NDArray[np.float64]]:
            """(windows, channels, moments), in the files' own units."""
            width = len(layout.channels)
            offsets = chosen.pages + 4 * width * (chosen.frames % _PAGE_MOMENTS)
            for span in spans(len(offsets), 4 * width * length):
                origin = np.array([found[digest].origin for digest in chosen.digests[span]])
                order = np.array(
                    [places[found[digest].channels] for digest in chosen.digests[span]]
                )
                values = scratch.read(offsets[span], length, width).mT + origin[:, :, None]
                yield values[np.arange(len(values))[:, None], order]

        if dataset.standardise:
            centre, spread = fit_scale(traces(windows["train"]))
            layout = layout._replace(centre=centre, spread=spread)
        for split, chosen in windows.items():
            rows = (as_rows(layout, values) for values in traces(chosen))
            write_rows(folder / f"{split}.npy", (len(chosen.frames), prod(layout.shape)), rows)
        example = next(traces(windows["train"]))[:1]
    write_example(folder, {"patch": as_rows(layout, example)[0], "traces": example[0]})
    layout.save(folder)
    logger.info("The channels are %s.", shortlist(layout.channels))
    return origins


def as_rows(layout: Layout, traces: NDArray[Any]) -> Rows:
    """From (windows, channels, moments) in the files' own units."""
    values = standardised(traces, layout.centre or [0], layout.spread or [1])
    return (values if layout.is_trace else _spectra(values)).reshape(len(values), -1)


def _spectra(traces: Rows) -> Rows:
    """log(1 + amplitude) in half-overlapping Hann frames. Time runs right, and frequency up."""
    frame = 2 ** round(np.log2(2 * np.sqrt(traces.shape[2])))
    taper = np.hanning(frame + 1)[:-1].astype(np.float32)
    frames = sliding_window_view(traces, frame, axis=2)[:, :, :: frame // 2]
    return np.asarray(np.log1p(abs(np.fft.rfft(frames * taper))).mT[:, :, ::-1], np.float32)


def _channel_places(
    found: Mapping[str, Recording], first: str, names: Mapping[str, str]
) -> dict[tuple[str, ...], list[int]]:
    """For each list of channels, where those of the first file are: by name, or else in order."""
    wanted, places = list(map(plain, found[first].channels)), {}
    for channels, digest in {each.channels: digest for digest, each in found.items()}.items():
        own = list(map(plain, channels))
        if sorted(own) == sorted(wanted) and len(set(own)) == len(own):
            places[channels] = list(map(own.index, wanted))
        elif len(own) == len(wanted) and any(n[0].startswith(UNNAMED) for n in (own, wanted)):
            places[channels] = list(range(len(own)))
        else:
            raise InputError(
                f"{names[digest]} has the channels {shortlist(channels)}, but {names[first]} has "
                f"{shortlist(found[first].channels)}. List those that all have as `values`"
            )
    return places
