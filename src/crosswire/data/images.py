"""Photos as upright grey pixels, and resized crops of them."""

from functools import cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from crosswire.compute.cpu.crops import mix_rows
from crosswire.data.sources import Unusable

MAX_PIXELS = 250_000_000
# Content chooses the decoder, but only among these: others start outside programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", "BMP", "GIF", "PPM", "JPEG2000")
_CACHED_PIXELS = 50_000  # crops are resized in groups that stay in the processor's cache

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit lies below real cameras


class Photo(NamedTuple):
    """Grey pixels (height, width) in their stored type, from 0 for black up to `white`."""

    pixels: NDArray[Any]
    white: float


def read_photo(file: Path | IO[bytes]) -> Photo:
    """Decode a file's first picture, turned upright and laid on white."""
    try:
        with Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.draft("L", None)  # a JPEG then decodes its brightness alone
            ImageOps.exif_transpose(image, in_place=True)
            pixels = np.asarray(_one_channel(image))
    except Image.DecompressionBombError:
        raise Unusable(f"too large: the limit is {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise Unusable("not a picture in a known format") from None
    except MemoryError:
        raise  # the machine's fault: skipping the file would make the patches depend on it
    except Exception as error:  # decoders raise many types for damaged files
        raise Unusable(f"cannot be decoded: {error}") from error
    return _with_range(pixels)


def read_grey(file: Path | IO[bytes]) -> NDArray[np.float32]:
    """A picture as (height, width) values in [0, 1]."""
    photo = read_photo(file)
    return np.divide(photo.pixels, photo.white, dtype=np.float32)  # type: ignore[no-any-return]


def positions(photo: Photo, crop: int) -> tuple[int, int]:
    """The numbers of rows and of columns at which a crop can start."""
    height, width = photo.pixels.shape
    if min(height, width) < crop:
        raise Unusable(f"smaller than the {crop}-pixel crop: {width} x {height}")
    return height - crop + 1, width - crop + 1


def crops(photo: Photo, corners: NDArray[np.intp], crop: int, size: int) -> NDArray[np.float32]:
    """The squares at `corners` (n, 2: row, column), resized bilinearly: (n, size * size).

    Resizing is linear, so it is two matrix products. Each square has products of its own, which
    keeps its bits independent of its neighbours in `corners`.
    """
    down, spans = _resizer(crop, size)
    across = np.ascontiguousarray(down.T / np.float32(photo.white))
    pixels = np.ascontiguousarray(photo.pixels, photo.pixels.dtype.newbyteorder("="))
    corners = np.ascontiguousarray(corners)
    patches = np.empty((len(corners), size, size), np.float32)
    step = max(1, _CACHED_PIXELS // (crop * size))
    for start in range(0, len(corners), step):
        group = np.s_[start : start + step]
        np.matmul(mix_rows(pixels, corners[group], down, spans), across, out=patches[group])
    return patches.clip(0, 1, out=patches).reshape(len(corners), size * size)


def thumbnail(photo: Photo, longest: int = 512) -> NDArray[np.float32]:
    """The whole photo in [0, 1], thinned out until it is about `longest` pixels at most."""
    step = -(-max(photo.pixels.shape) // longest)
    return np.asarray(photo.pixels[::step, ::step] / photo.white, np.float32)


@cache
def _resizer(crop: int, size: int) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """Pillow's antialiased bilinear filter as a (size, crop) matrix, and its rows' spans."""
    identity = Image.fromarray(np.eye(crop, dtype=np.float32))
    matrix = np.array(identity.resize((crop, size), Image.Resampling.BILINEAR))
    return matrix, np.array([np.flatnonzero(row)[[0, -1]] + [0, 1] for row in matrix])


def _one_channel(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return image  # converting would clip at 255
    if image.mode == "LAB":
        return image.getchannel("L")
    if image.has_transparency_data:
        layer = image if image.mode in ("RGBA", "LA") else image.convert("RGBA")
        page = Image.new("L", image.size, 255)
        page.paste(layer.convert("L"), mask=layer.getchannel("A"))
        return page
    return image if image.mode == "L" else image.convert("L")


def _with_range(pixels: NDArray[Any]) -> Photo:
    if pixels.dtype.kind == "u":
        return Photo(pixels, np.iinfo(pixels.dtype).max)
    # Floats run from 0 to 1 and wider integers hold 16 bits, unless the values say otherwise.
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite(high - low):
        raise Unusable("holds NaN or infinite values")
    black, white = min(low, 0), max(high, 1 if pixels.dtype.kind == "f" else 65535)
    return Photo(np.subtract(pixels, black, dtype=np.float32), white - black)
