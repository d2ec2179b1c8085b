"""A recalled spectrogram as a sound. It holds no pitch or length, so those are fixed."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal

from crosswire.data.spoken import ANALYSIS, SHOWN_DB

_FRAMES = 56  # about 0.45 s
_PITCH_HZ = 125
_BREATH = 0.1


def speak(picture: NDArray[np.float32]) -> NDArray[np.float64]:
    """A breathy buzz at the analysis's rate, filtered frame by frame to the picture's levels."""
    shades = ndimage.zoom(picture[::-1].clip(0, 1), (1, _FRAMES / picture.shape[1]), order=1)
    filters = ANALYSIS.filters
    density = 10 ** ((shades - 1) * SHOWN_DB / 10) / filters.sum(0)[:, None]
    gains = np.sqrt(filters / filters.max() @ density)

    length = _FRAMES * ANALYSIS.hop
    source = _BREATH * np.random.default_rng(0).standard_normal(length)
    source[:: round(ANALYSIS.rate / _PITCH_HZ)] += 1
    transform = signal.ShortTimeFFT(ANALYSIS.taper, ANALYSIS.hop, ANALYSIS.rate, mfft=ANALYSIS.fft)
    spectra = transform.stft(source)
    before = -transform.p_min
    after = spectra.shape[1] - _FRAMES - before
    spectra *= np.pad(gains, ((0, len(spectra) - len(gains)), (before, after)))
    sound = transform.istft(spectra, k1=length)
    return np.asarray(0.7 * sound / abs(sound).max())
