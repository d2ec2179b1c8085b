"""Photos as upright pixels, and resized crops of them."""

import logging
import struct
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError

from crosswire.compute.cpu.crops import mix_rows
from crosswire.data.deep_colour import read_deep_colour
from crosswire.data.levels import MAX_PIXELS, Stored, levels
from crosswire.data.naming import name_of
from crosswire.data.sources import Unusable

logger = logging.getLogger(__name__)

# Content chooses the decoder, but only among these: others start outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "GIF", "PPM", "JPEG2000")
_TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TURNS = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_CACHED_PIXELS = 50_000  # crops are resized in groups that stay in the processor's cache

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit lies below real cameras
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # and this below colour profiles

Planes = list[NDArray[Any]]  # one grey, or red, green and blue; each (height, width)


class Photo(NamedTuple):
    """Pixels from 0 for black up to `white`: (height, width), or (3, height, width) in RGB."""

    pixels: NDArray[Any]
    white: float


def read_photo(file: Path | IO[bytes], colour: bool = False) -> Photo:
    """Decode a file's first picture, turned upright and laid on white, in grey or in colour."""
    try:
        with Path(file).open("rb") if isinstance(file, Path | str) else nullcontext(file) as stream:
            stream.seek(0)
            decoder = _by_tifffile if stream.read(4) in _TIFF_MARKS else _by_pillow
            stream.seek(0)
            planes, white = decoder(stream, colour)
    except Image.DecompressionBombError:
        raise Unusable(f"too large: the limit is {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise Unusable("not a picture in a known format") from None
    except (MemoryError, ImportError):
        raise  # the machine's fault: skipping the file would make the patches depend on it
    except Unusable:
        raise
    except Exception as error:  # decoders raise many types for damaged files
        raise Unusable(f"cannot be decoded: {error}") from error
    return Photo(np.stack(planes * (3 // len(planes))) if colour else planes[0], white)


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


def _by_tifffile(file: IO[bytes], colour: bool) -> tuple[Planes, float]:
    from crosswire.data.tiff import read_tiff  # slow to load, and not needed for most sources

    page = read_tiff(file)
    if page.pages > 1:
        logger.debug("%s: using only page %d of %d.", name_of(file), page.number, page.pages)
    return _upright_levels(page.stored, page.orientation, colour)


def _by_pillow(file: IO[bytes], colour: bool) -> tuple[Planes, float]:
    with Image.open(file, formats=_FORMATS) as image:
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if stored := read_deep_colour(image, file) or _deep_grey(image):
            planes, white = _upright_levels(stored, _orientation(image), colour)
        else:
            planes, white = _upright_bytes(image, colour), 255
        if _has_more_pages(image):
            logger.debug("%s: using only the first of its pictures.", name_of(file))
    return planes, white


def _has_more_pages(image: Image.Image) -> bool:
    try:
        return bool(getattr(image, "is_animated", False))
    except (OSError, ValueError, IndexError, struct.error):  # a GIF's second frame is damaged
        return True


def _deep_grey(image: Image.Image) -> Stored | None:
    """Values of over 8 bits, which converting would clip at 255."""
    if not image.mode.startswith(("I", "F")):
        return None
    values, clear = np.asarray(image), image.info.get("transparency")
    opacity = None if clear is None else (values != clear).astype(np.float32)
    return Stored(values[..., None], opacity=opacity)


def _on_white(image: Image.Image, mode: str) -> Image.Image:
    if image.has_transparency_data:
        layer = image if image.mode in ("RGBA", "LA") else image.convert("RGBA")
        page = Image.new(mode, image.size, "white")
        page.paste(layer.convert(mode), mask=layer.getchannel("A"))
        return page
    return image if image.mode == mode else image.convert(mode)


def _orientation(image: Image.Image) -> int:
    """Viewers show a picture as it is stored if its EXIF block cannot be read."""
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, TypeError, struct.error):
        return 1


def _upright(image: Image.Image, orientation: int) -> Image.Image:
    return image.transpose(_TURNS[orientation]) if orientation in _TURNS else image


def _upright_bytes(image: Image.Image, colour: bool) -> Planes:
    if not colour:
        image.draft("L", None)  # a JPEG then decodes its brightness alone
    image.load()
    flat = _upright(_on_white(image, "RGB" if colour else "L"), _orientation(image))
    return [np.asarray(band) for band in (flat.split() if colour else [flat])]


def _upright_levels(stored: Stored, orientation: int, colour: bool) -> tuple[Planes, float]:
    planes, white = levels(stored, colour)
    if orientation in _TURNS:
        planes = [np.asarray(_upright(Image.fromarray(plane), orientation)) for plane in planes]
    return planes, white
