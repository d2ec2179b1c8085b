"""Levels in log-spaced frequency bands, on one fixed scale for every recording."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from crosswire.data.layout import resampler
from crosswire.data.sources import Unusable
from crosswire.settings.datasets import AudioDataset

RANGE_DB = 100  # 1 is a full-scale sine at a band's peak, and 0 is this far below
_USUAL_SECONDS = 0.5  # a whole recording is analysed as patches of this length are
_CACHED_SAMPLES = 1 << 16  # frames are transformed in groups that stay in the processor's cache


@dataclass(frozen=True)
class Spectrogram:
    """Triangular bands with peaks from `min_hz` to `max_hz`, over Hann-windowed frames.

    `hop`, `window` and `fft` (the window's length after zero padding) count samples at `rate`.
    """

    rate: float
    hop: int
    window: int
    bands: int
    min_hz: float
    max_hz: float
    fft: int | None = None

    @classmethod
    def of(cls, dataset: AudioDataset) -> Self:
        """The analysis behind a data set's patches: 24 kHz and 2,048 points at the defaults."""
        frame_seconds = (
            _USUAL_SECONDS if dataset.one_patch_a_file else dataset.seconds
        ) / dataset.size
        hop = max(1, round(2.4 * dataset.max_hz * frame_seconds))
        rate = hop / frame_seconds
        # With bins much wider than the two lowest peaks are apart, those bands would be copies.
        step = (dataset.max_hz / dataset.min_hz) ** (1 / (dataset.size - 1))
        needed = max(hop, 0.75 * rate / (dataset.min_hz * (step - 1)), 2 * rate / dataset.min_hz)
        window = 2 ** math.ceil(math.log2(needed))
        return cls(rate, hop, window, dataset.size, dataset.min_hz, dataset.max_hz)

    @cached_property
    def taper(self) -> NDArray[np.float32]:
        # The periodic form leaks nothing of a constant offset past the first bin.
        return np.hanning(self.window + 1)[:-1].astype(np.float32)

    @cached_property
    def filters(self) -> NDArray[np.float32]:
        """(bins, bands). The top band ends at its peak, so nothing above `max_hz` counts."""
        points = self.fft or self.window
        hertz = np.fft.rfftfreq(points, 1 / self.rate)
        hertz = hertz[hertz <= self.max_hz]
        step = math.log(self.max_hz / self.min_hz) / (self.bands - 1)
        place = np.log(np.maximum(hertz, 1e-9) / self.min_hz) / step
        triangles = np.maximum(0, 1 - np.abs(place[:, None] - np.arange(self.bands)))
        full_scale = points * np.sum(self.taper**2) / 4
        return np.asarray(triangles / full_scale, np.float32)

    def __call__(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """(samples, channels) to (frames, bands) in [0, 1], for every whole window.

        The channels' powers are averaged, because their samples may cancel.
        """
        count = max(0, (len(samples) - self.window) // self.hop + 1)
        power = np.zeros((count, self.bands), np.float32)
        if not count:
            return power
        step = max(1, _CACHED_SAMPLES // self.window)
        for channel in np.ascontiguousarray(samples.T):
            frames = sliding_window_view(channel, self.window)[:: self.hop]
            for start in range(0, count, step):
                spectra = scipy.fft.rfft(frames[start : start + step] * self.taper, self.fft)
                energy = np.abs(spectra[:, : len(self.filters)])
                power[start : start + step] += np.square(energy, out=energy) @ self.filters
        power = np.clip(power / samples.shape[1], 10 ** (-RANGE_DB / 10), 1)
        levels: NDArray[np.float32] = np.clip(1 + np.log10(power) * (10 / RANGE_DB), 0, 1)
        return levels

    def pages(
        self, blocks: Iterable[NDArray[np.float32]], length: int, starts: int
    ) -> Iterator[NDArray[np.float32]]:
        """The frames of a recording that arrives in blocks, in pages of `starts` frames.

        Each page also has the frames that finish a patch of `length` which starts within it.
        """
        rest, frames = np.empty((0, 0), np.float32), np.empty((0, self.bands), np.float32)
        whole, started = starts + length - 1, False
        for block in blocks:
            samples = np.concatenate([rest, block]) if rest.shape[1] == block.shape[1] else block
            levels = self(samples)
            rest, frames = samples[len(levels) * self.hop :], np.concatenate([frames, levels])
            while len(frames) >= whole:
                yield frames[:whole]
                frames, started = frames[starts:], True
        if len(frames) >= length:
            yield frames
        elif not started:
            seconds = ((length - 1) * self.hop + self.window) / self.rate
            raise Unusable(f"shorter than one patch: that takes {seconds:.2f} s")

    def whole(self, blocks: Iterable[NDArray[np.float32]], length: int) -> NDArray[np.float32]:
        """All of a recording, stretched or shrunk to `length` frames."""

        def padded() -> Iterator[NDArray[np.float32]]:
            # With half a window of silence at each end, even a click gives a frame.
            channels = 0
            for block in blocks:
                yield block if channels else np.pad(block, ((self.window // 2, 0), (0, 0)))
                channels = block.shape[1]
            yield np.zeros((self.window // 2, channels), np.float32)

        frames = np.concatenate(list(self.pages(padded(), 1, _CACHED_SAMPLES)))
        return np.asarray(resampler(len(frames), length) @ frames)


def as_patches(frames: NDArray[np.float32]) -> NDArray[np.float32]:
    """(n, frames, bands) to rows that read as pictures: time runs right, and pitch up."""
    count, length, bands = frames.shape
    return frames.transpose(0, 2, 1)[:, ::-1].reshape(count, bands * length)
