"""From the numbers that a picture's file stores to levels between black and white."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crosswire.data.sources import Unusable

MAX_PIXELS = 250_000_000
_LARGEST = 1e30  # maps mark their gaps with values near float32's limit, which flatten the rest
_LUMA = (0.299, 0.587, 0.114)


class Stored(NamedTuple):
    """A picture as decoded, in any type of number."""

    values: NDArray[Any]  # (height, width, 1 or 3)
    bits: int | None = None  # of unsigned integers, where the file declares them
    opacity: NDArray[np.float32] | None = None  # (height, width), from 0 to 1
    premultiplied: bool = False  # the values are already weighted by the opacity
    negative: bool = False  # 0 is white


def levels(stored: Stored, colour: bool) -> tuple[list[NDArray[Any]], float]:
    """One grey plane or three coloured ones, laid on white, and the level of white.

    The range is found before channels are mixed, so that grey and colour share it.
    """
    values, white = _from_black(stored.values, stored.bits)
    if stored.negative:
        values = values.dtype.type(white) - values
    if colour or values.shape[2] == 1:
        planes = list(np.moveaxis(values, 2, 0))
    else:
        planes = [_brightness(values)]
    if stored.opacity is not None:
        weight = 1 if stored.premultiplied else stored.opacity
        page = white * (1 - stored.opacity)
        planes = [_as(values.dtype, (plane * weight + page).clip(0, white)) for plane in planes]
    return planes, white


def opacity_of(alpha: NDArray[Any], bits: int | None = None) -> NDArray[np.float32]:
    """An alpha channel, from 0 to 1."""
    values, opaque = _from_black(alpha, bits)
    return np.asarray(np.divide(values, opaque, dtype=np.float32))


def _from_black(values: NDArray[Any], bits: int | None) -> tuple[NDArray[Any], float]:
    """The values as uint8, uint16 or float32 with black at 0, and the level of white."""
    kind, width = values.dtype.kind, values.dtype.itemsize
    if kind == "b":
        return values * np.uint8(255), 255
    if kind == "u" and width <= 2:
        return values.astype(f"u{width}", copy=False), 2 ** (bits or 8 * width) - 1
    if kind == "i" and width <= 2:
        return values.astype(f"u{width}") ^ (1 << 8 * width - 1), 256**width - 1
    if kind not in "uif":
        raise Unusable(f"holds values that are not brightness: {values.dtype}")
    # Floats run from 0 to 1 and wider integers hold 16 bits, unless the values say otherwise.
    low, high = float(values.min()), float(values.max())
    if not -_LARGEST <= low <= high <= _LARGEST:
        raise Unusable("holds NaN, infinite or huge values")
    if kind == "u" and bits and bits < 32:
        high = 2**bits - 1
    black, white = min(low, 0), max(high, 1 if kind == "f" else 65535)
    return np.subtract(values, black, dtype=np.float32), white - black


def _brightness(rgb: NDArray[Any]) -> NDArray[Any]:
    if rgb.dtype == np.uint8:  # faster, and rounds as for every other 8-bit picture
        return np.asarray(Image.fromarray(rgb).convert("L"))
    red, green, blue = (rgb[..., place] * np.float32(share) for place, share in enumerate(_LUMA))
    return _as(rgb.dtype, red + green + blue)


def _as(dtype: np.dtype[Any], values: NDArray[Any]) -> NDArray[Any]:
    return (values if dtype.kind == "f" else values.round()).astype(dtype, copy=False)
