"""Pictures with several channels of over 8 bits, of which Pillow would keep only the top 8."""

from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from crosswire.data.levels import Stored, opacity_of
from crosswire.data.sources import Unusable

_PNG_BITS = 24  # the place of the bit depth in the file
_CODESTREAM, _CODESTREAM_BITS = b"\xff\x4f\xff\x51", 42  # JPEG 2000's, and the place within it


def read_deep_colour(image: ImageFile.ImageFile, file: IO[bytes]) -> Stored | None:
    """The values of `image`, which is open on `file`, or None if Pillow keeps all their bits."""
    if image.mode not in ("LA", "RGB", "RGBA") or image.format not in _READERS:
        return None
    file.seek(0)
    return _READERS[image.format](image, file)


def _png(image: Image.Image, file: IO[bytes]) -> Stored | None:
    if file.read(_PNG_BITS + 1)[-1] <= 8:
        return None
    from imagecodecs import png_decode  # not needed for ordinary photos

    file.seek(0)
    return _with_alpha(png_decode(file.read()), 16)


def _jpeg2000(image: Image.Image, file: IO[bytes]) -> Stored | None:
    content = file.read()
    bits = (content[content.index(_CODESTREAM) + _CODESTREAM_BITS] & 0x7F) + 1
    if bits <= 8:
        return None
    from imagecodecs import jpeg2k_decode

    return _with_alpha(jpeg2k_decode(content, planar=False), bits)


def _ppm(image: Any, file: IO[bytes]) -> Stored | None:
    decoder, _, start, arguments = image.tile[0]
    if decoder == "raw" or (white := arguments[-1]) <= 255:
        return None
    file.seek(start)
    count = 3 * image.width * image.height
    if decoder == "ppm_plain":
        values = np.array(file.read().split()[:count], np.uint16)
    else:
        values = np.frombuffer(file.read(2 * count), ">u2")
    if len(values) < count:
        raise Unusable("cannot be decoded: the file is truncated")
    return Stored(values.reshape(image.height, image.width, 3) / np.float32(white))


def _with_alpha(values: NDArray[Any], bits: int) -> Stored:
    if values.shape[2] == 3:
        return Stored(values, bits)
    return Stored(values[..., :-1], bits, opacity_of(values[..., -1], bits))


_READERS = {"PNG": _png, "JPEG2000": _jpeg2000, "PPM": _ppm}
