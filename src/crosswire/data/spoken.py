"""Spoken digits as pictures: spectrograms cut to the word and stretched to one length."""

import logging
import re
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from crosswire.data.audio import read_sound, sound_blocks
from crosswire.data.digits import Digits, later_halves, without_copies
from crosswire.data.formats import is_kind
from crosswire.data.sources import Unusable, members
from crosswire.data.spectrogram import RANGE_DB, Spectrogram
from crosswire.errors import InputError

logger = logging.getLogger(__name__)

SIZE = 32  # bands, and frames
RATE, HOP, WINDOW = 8000, 64, 256
ANALYSIS = Spectrogram(RATE, HOP, WINDOW, SIZE, min_hz=100, max_hz=3600, fft=2 * WINDOW)
SHOWN_DB = 50  # from a picture's white down to its black
MAX_SECONDS = 60

_NAME = re.compile(r"(?:^|/)([0-9])_([^/]+)_([0-9]+)\.\w+$")
_WORD_DB = 40  # sound this far below the loudest moment is not part of the word
_LONGEST_WORD = round(0.8 * RATE / HOP)
_LONGEST_PAUSE = round(0.2 * RATE / HOP)


def word_picture(file: IO[bytes]) -> NDArray[np.uint8]:
    """(bands, frames) for the loudest word of a recording, with the lowest band at the bottom."""
    if any(
        length > MAX_SECONDS * RATE for length in accumulate(map(len, sound_blocks(file, RATE)))
    ):
        raise Unusable(f"longer than {MAX_SECONDS} s, where one word is expected")
    file.seek(0)
    samples = read_sound(file, RATE)
    if not samples.any():
        raise Unusable("silent")
    padded = np.pad(samples / abs(samples).max(), ((WINDOW // 2, WINDOW // 2), (0, 0)))
    levels = ANALYSIS(padded)
    decibels = RANGE_DB * (levels - levels.max())
    power = (10 ** (decibels / 10)).sum(1)
    word = _word(10 * np.log10(power))
    # Time passes faster where the sound is faint, so that a long breath shifts the word little.
    time = np.cumsum(power[word] ** 0.25)
    moments = np.linspace(time[0], time[-1], SIZE)
    shades = np.clip(1 + decibels[word] / SHOWN_DB, 0, 1)
    stretched = np.array([np.interp(moments, time, band) for band in shades.T[::-1]])
    return np.asarray(np.rint(255 * stretched), np.uint8)


def _word(loudness: NDArray[np.floating]) -> slice:
    """The frames around the loudest one that stand out from the background."""
    peak = int(loudness.argmax())
    threshold = loudness[peak] - _WORD_DB
    background = np.sort(loudness)[:-_LONGEST_WORD]
    if background.size:
        threshold = np.clip(np.median(background) + 6, threshold, loudness[peak] - 10)
    loud = np.flatnonzero(loudness >= threshold)
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > _LONGEST_PAUSE) + 1)
    return next(slice(run[0], run[-1] + 1) for run in runs if run[-1] >= peak)


def read_spoken(paths: Sequence[Path]) -> Digits:
    """Read recordings named DIGIT_SPEAKER_NUMBER. The judge gets each speaker's later takes."""
    found = []
    for name, file in members(
        paths, lambda name: is_kind(name, "audio") and bool(_NAME.search(name))
    ):
        digit, speaker, take = _NAME.findall(name)[0]
        try:
            found.append((speaker, int(digit), int(take), name, word_picture(file)))
        except Unusable as reason:
            logger.warning("Skipped %s: %s", name, reason)
    if not found:
        raise InputError(
            f"association.speech.recordings: {paths[0]} holds no usable recording named "
            "DIGIT_SPEAKER_NUMBER, like 7_ana_0.wav"
        )
    found.sort(key=lambda recording: recording[:4])
    speakers, labels, _, _, pictures = map(np.array, zip(*found, strict=True))
    for_judge = later_halves(np.char.add(speakers, labels.astype(str)))
    return without_copies(Digits(pictures, labels.astype(np.uint8), for_judge, speakers))
