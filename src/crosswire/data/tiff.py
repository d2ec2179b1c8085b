"""TIFF files, whose tags say what their numbers mean. Pillow misreads many of them in silence."""

import math
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TiffFile

from crosswire.data.levels import MAX_PIXELS, Stored, opacity_of
from crosswire.data.sources import Unusable

_MOST_VALUES = 4 * MAX_PIXELS  # of all bands together
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
_PILLOW_MODES = {
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.YCBCR: "YCbCr",
    PHOTOMETRIC.CIELAB: "LAB",
}


class Page(NamedTuple):
    """The page that is used, and its number among the file's pages, counted from 1."""

    stored: Stored
    orientation: int
    number: int
    pages: int


def read_tiff(file: IO[bytes]) -> Page:
    """The first page that is neither a preview nor a mask."""
    # The name is given because a temporary file's is a number.
    with TiffFile(file, name="picture.tif") as tiff:
        pages: Any = tiff.pages
        if not pages:
            raise Unusable("cannot be decoded: the file is truncated, or has no pages")
        whole = (page for page in map(_with_tags, pages) if not (page.is_reduced or page.is_mask))
        page = next(whole, pages[0])
        stored = _interpreted(page, _values(page))
        # GDAL keeps transparency on the next page.
        following: Any = pages[page.index + 1] if page.index + 1 < len(pages) else None
        if getattr(following, "is_mask", False) and following.shape == stored.values.shape[:2]:
            stored = stored._replace(opacity=(_values(following)[..., 0] > 0).astype(np.float32))
        # A page can be a volume, and ImageJ describes only the first page of a long stack.
        count = max(len(pages) * page.imagedepth, (tiff.imagej_metadata or {}).get("images", 1))
        return Page(stored, page.tags.valueof("Orientation", 1), page.index + 1, count)


def _with_tags(page: Any) -> Any:
    """tifffile leaves out the tags of some microscopes' later pages unless it is asked."""
    return page.aspage()


def _values(page: Any) -> NDArray[Any]:
    """(height, width, samples), however the file arranges them."""
    if page.imagewidth * page.imagelength > MAX_PIXELS:
        raise Image.DecompressionBombError
    if max(page.size, math.prod(page.chunks)) > _MOST_VALUES:
        raise Unusable(f"too large: the limit is {_MOST_VALUES:,} values in all bands")
    if page.dtype is None:
        raise Unusable(f"holds an unknown type of number: {page.bitspersample} bits")
    if not _is_complete(page):
        raise Unusable("cannot be decoded: the file is truncated, or parts were never written")
    values = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # (planes, height, width, samples)
    return np.asarray(np.moveaxis(values, 0, 2).reshape(page.imagelength, page.imagewidth, -1))


def _is_complete(page: Any) -> bool:
    """tifffile fills missing parts with zeros, which only a declared no-data value excuses."""
    size = page.parent.filehandle.size
    if page.is_contiguous:
        return bool(0 < page.dataoffsets[0] <= size - page.nbytes)
    parts = list(zip(page.dataoffsets, page.databytecounts, strict=False))
    return len(parts) >= math.prod(page.chunked) and all(
        start + length <= size if start and length else "GDAL_NODATA" in page.tags
        for start, length in parts
    )


def _interpreted(page: Any, values: NDArray[Any]) -> Stored:
    # tifffile widens channels of unequal depths to their type's range.
    bits = page.bitspersample if isinstance(page.bitspersample, int) else None
    extras = enumerate(page.extrasamples, values.shape[2] - len(page.extrasamples))
    alphas = {place: kind for place, kind in extras if kind in _ALPHAS and place > 0}
    opacity = opacity_of(values[..., min(alphas)], bits) if alphas else None
    if alphas:
        values = np.delete(values, list(alphas), axis=2)
    if (gaps := _gaps(page, values)) is not None:
        values[gaps] = 0
        opacity = np.where(gaps, np.float32(0), np.float32(1) if opacity is None else opacity)
    stored = _grey_or_rgb(page, values, bits)
    premultiplied = bool(alphas) and alphas[min(alphas)] == EXTRASAMPLE.ASSOCALPHA
    if premultiplied and page.photometric in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.SEPARATED):
        return stored  # ink that is weighted by its opacity lies on white already
    return stored._replace(opacity=opacity, premultiplied=premultiplied)


def _gaps(page: Any, values: NDArray[Any]) -> NDArray[np.bool_] | None:
    """The pixels that hold the declared no-data value."""
    if (declared := page.tags.valueof("GDAL_NODATA")) is None:
        return None
    mark = float(declared.replace(",", "."))
    with np.errstate(over="ignore"):
        marked = np.isnan(values) if math.isnan(mark) else values == mark
    # The mark of unsigned bands is usually 0, which one band of a real colour can also hold.
    return np.asarray(marked.all(axis=2) if values.dtype.kind == "u" else marked.any(axis=2))


def _grey_or_rgb(page: Any, values: NDArray[Any], bits: int | None) -> Stored:
    model = page.photometric
    if "PhotometricInterpretation" not in page.tags and model == PHOTOMETRIC.MINISWHITE:
        raise Unusable("does not say whether 0 is black or white")
    jpeg = page.compression in _JPEGS and page.planarconfig == PLANARCONFIG.CONTIG
    if model == PHOTOMETRIC.YCBCR and jpeg and not page.extrasamples:
        model = PHOTOMETRIC.RGB  # the JPEG decoder has converted it
    if model == PHOTOMETRIC.RGB and values.shape[2] >= 3:
        return Stored(values[..., :3], bits)
    if model in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB):
        if values.shape[2] > 1:
            mean = values.mean(axis=2, keepdims=True)
            values = (mean if values.dtype.kind == "f" else mean.round()).astype(values.dtype)
        return Stored(values, bits, negative=model == PHOTOMETRIC.MINISWHITE)
    if model == PHOTOMETRIC.PALETTE:
        return Stored(_palette(page.colormap).take(values[..., 0], axis=0))
    if model in _PILLOW_MODES and values.dtype.kind == "u" and bits in (8, 16):
        return Stored(_converted(page, values >> (bits - 8)))
    raise Unusable(f"has colours of an unsupported kind: {getattr(model, 'name', model)}")


def _palette(colours: NDArray[np.uint16]) -> NDArray[Any]:
    """(entries, 3). Palettes have 16 bits, but most hold 8 in the high byte, the low, or both."""
    high, low = np.divmod(colours.T, 256)
    if not high.any():
        return low.astype(np.uint8)
    return high.astype(np.uint8) if ((low == 0) | (low == high)).all() else colours.T


def _converted(page: Any, values: NDArray[Any]) -> NDArray[np.uint8]:
    mode = _PILLOW_MODES[page.photometric]
    channels = Image.getmodebands(mode)
    if page.samplesperpixel - len(page.extrasamples) != channels:
        raise Unusable(f"has colours of an unsupported kind: {mode} in {values.shape[2]} channels")
    content = values[..., :channels].astype(np.uint8).tobytes()
    image = Image.frombytes(mode, (page.imagewidth, page.imagelength), content)
    return np.asarray(image.convert("RGB"))
