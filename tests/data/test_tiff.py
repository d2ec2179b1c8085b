import io
import struct
import tempfile

import numpy as np
import pytest
import tifffile
from PIL import Image

from crosswire.data.images import read_grey, read_photo
from crosswire.data.sources import Unusable


def tiff(values, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, values, **options)
    return file.getvalue()


def with_tag(content, name, value):
    file = io.BytesIO(content)
    with tifffile.TiffFile(file) as opened:
        opened.pages[0].tags[name].overwrite(value)
    return file.getvalue()


def deep(values):
    return values.astype(np.uint16) * 257


def packed(grey, bits):
    values = np.round(grey / 255 * (2**bits - 1)).astype(">u4")
    digits = np.unpackbits(values[..., None].view(np.uint8), axis=2)[..., -bits:]
    rows = np.packbits(digits.reshape(len(grey), -1), axis=1)
    return with_tag(with_tag(tiff(rows), "ImageWidth", grey.shape[1]), "BitsPerSample", bits)


def no_data(mark):
    return [(42113, "s", 0, mark)]


def shown(content, colour=False):
    photo = read_photo(io.BytesIO(content), colour=colour)
    return photo.pixels / photo.white


@pytest.fixture
def rgb(make):
    return np.dstack([make.grey(seed) for seed in range(3)])


DOWN = np.tile(np.arange(255, -1, -1, dtype=np.uint16), (3, 1))
GREY = {
    "0 is white": lambda g: tiff(255 - g, photometric="miniswhite"),
    "0 is white in 16 bits": lambda g: tiff(deep(255 - g), photometric="miniswhite"),
    "0 is white in floats": lambda g: tiff(1 - g / 255, photometric="miniswhite"),
    "10 bits": lambda g: packed(g, 10),
    "12 bits": lambda g: packed(g, 12),
    "14 bits": lambda g: packed(g, 14),
    "32 bits": lambda g: tiff(g * np.uint32(0x01010101)),
    "signed 8 bits": lambda g: tiff((g - 128).view(np.int8)),
    "signed 16 bits": lambda g: tiff((deep(g) - 32768).view("i2"), byteorder=">", compression=8),
    "signed 32 bits": lambda g: tiff(g * np.int32(1000) - 99_000),
    "half floats": lambda g: tiff(np.float16(g / 255)),
    "doubles": lambda g: tiff(g / 255, compression="zstd", predictor=True),
    "bigtiff": lambda g: tiff(deep(g), bigtiff=True, byteorder=">"),
    "tiles": lambda g: tiff(deep(g), tile=(32, 48), compression="lzw", predictor=True),
    "bands": lambda g: tiff(np.dstack([g] * 5), photometric="minisblack", planarconfig="contig"),
    "bands in planes": lambda g: tiff(
        np.stack([g / 255, 0 * g, g / 255, g / 127.5]),
        photometric="minisblack",
        planarconfig="separate",
    ),
    "palette": lambda g: tiff(255 - g, colormap=DOWN * 257),
    "palette in the low bytes": lambda g: tiff(255 - g, colormap=DOWN),
    "palette of 16 bits": lambda g: tiff(255 - g, colormap=np.maximum(DOWN * 257, 9) - 9),
    "volume": lambda g: tiff(np.stack([g, 0 * g]), volumetric=True, tile=(2, 32, 32)),
}


@pytest.mark.parametrize("save", GREY.values(), ids=GREY)
def test_a_grey_tiff_reads_the_same_however_it_was_saved(make, save):
    grey = make.grey()
    np.testing.assert_allclose(shown(save(grey)), grey / 255, atol=0.001)
    np.testing.assert_array_equal(shown(save(grey), colour=True), [shown(save(grey))] * 3)


def by_pillow(mode, **options):
    def save(rgb):
        file = io.BytesIO()
        Image.fromarray(rgb).convert(mode).save(file, "TIFF", **options)
        return file.getvalue()

    return save


COLOUR = {
    "8 bits": by_pillow("RGB", compression="tiff_lzw"),
    "16 bits": lambda c: tiff(deep(c)),
    "planes": lambda c: tiff(deep(c).transpose(2, 0, 1), photometric="rgb", planarconfig=2),
    "floats": lambda c: tiff(np.float32(c / 255), photometric="rgb"),
    "infrared": lambda c: tiff(np.dstack([c, c[..., 0]]), photometric="rgb", extrasamples=[0]),
    "cmyk": by_pillow("CMYK"),
    "cmyk in 16 bits": lambda c: tiff(deep(np.dstack([255 - c, 0 * c[..., 0]])), photometric=5),
    "cmyk jpeg": by_pillow("CMYK", compression="jpeg", quality=98),
    "lab": by_pillow("LAB"),
    "ycbcr": by_pillow("YCbCr"),
    "ycbcr jpeg": lambda c: tiff(c, compression="jpeg", compressionargs={"level": 98}),
    "rgb jpeg": by_pillow("RGB", compression="jpeg", quality=98),
}


@pytest.mark.parametrize("save", COLOUR.values(), ids=COLOUR)
def test_a_colour_tiff_reads_the_same_however_it_was_saved(rgb, save):
    assert np.abs(shown(save(rgb), colour=True) - rgb.transpose(2, 0, 1) / 255).mean() < 0.008
    assert np.abs(shown(save(rgb)) - rgb @ [0.299, 0.587, 0.114] / 255).mean() < 0.004
    grey, colour = (read_photo(io.BytesIO(save(rgb)), colour=flag) for flag in (False, True))
    assert (grey.pixels.dtype, grey.white) == (colour.pixels.dtype, colour.white)


@pytest.mark.parametrize("compression", ["raw", "group4", "packbits"])
def test_a_scan_in_black_and_white(make, compression):
    ink = make.grey() > 128
    assert np.array_equal(shown(make.picture(ink, "TIFF", compression=compression)), ink)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("widen", [np.asarray, deep, lambda grey: grey / 255])
def test_a_tiff_is_turned_as_a_png_is(make, orientation, widen):
    exif = Image.Exif()
    exif[274] = orientation
    saved = tiff(widen(make.grey()), extratags=[(274, "H", 1, orientation)])
    np.testing.assert_allclose(shown(saved), shown(make.picture(make.grey(), exif=exif)), atol=1e-6)


@pytest.mark.parametrize("alpha", ["unassalpha", "assocalpha"])
@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f4", 1)])
def test_transparent_pixels_are_laid_on_white(make, rgb, alpha, dtype, white):
    opacity = make.grey(9)[..., None] / 255
    values = np.dstack([rgb / 255 * (opacity if alpha == "assocalpha" else 1), opacity])
    saved = tiff((values * white).astype(dtype), photometric="rgb", extrasamples=[alpha])
    expected = rgb / 255 * opacity + 1 - opacity
    np.testing.assert_allclose(shown(saved, colour=True), expected.transpose(2, 0, 1), atol=0.01)
    np.testing.assert_allclose(shown(saved), expected @ [0.299, 0.587, 0.114], atol=0.01)


@pytest.mark.parametrize("mark", ["-9999", "nan", "-3.4028234663852886e+38"])
def test_declared_gaps_are_white_and_leave_the_scale_alone(make, mark):
    values, expected = np.float32(make.grey() / 255), make.grey() / 255
    values[:9], expected[:9] = float(mark), 1
    np.testing.assert_allclose(shown(tiff(values, extratags=no_data(mark))), expected, atol=1e-6)


def test_a_colour_without_blue_is_no_gap():
    saved = tiff(np.uint8([[[0, 0, 0], [255, 255, 0]]]), extratags=no_data("0"))
    assert shown(saved, colour=True)[2].tolist() == [[1, 0]]


def test_a_mask_on_the_next_page_is_transparency(make):
    file, grey = io.BytesIO(), make.grey()
    with tifffile.TiffWriter(file) as writer:
        writer.write(grey)
        writer.write(grey > 99, photometric="mask", subfiletype=4)
    assert np.array_equal(shown(file.getvalue()), np.where(grey > 99, grey / 255, 1))


def test_the_first_whole_page_is_used_and_logged(make, tmp_path, caplog):
    with tifffile.TiffWriter(tmp_path / "stack.tif") as writer:
        writer.write(make.grey(0)[::4, ::4], subfiletype=1)
        writer.write(make.grey(1))
        writer.write(make.grey(2))
    with caplog.at_level("DEBUG", "crosswire"):
        assert np.array_equal(read_photo(tmp_path / "stack.tif").pixels, make.grey(1))
    assert "stack.tif: using only page 2 of 3" in caplog.text


@pytest.mark.parametrize("options", [{"ome": True}, {"imagej": True, "truncate": True}])
def test_a_microscopes_stack_gives_its_first_frame(make, caplog, options):
    saved = tiff(np.stack([make.grey(seed) for seed in range(5)]), **options)
    with caplog.at_level("DEBUG", "crosswire"):
        assert np.array_equal(shown(saved), make.grey(0) / 255)
    assert "page 1 of 5" in caplog.text


def test_a_temporary_file_is_read_and_left_open(make):
    with tempfile.TemporaryFile() as file:
        file.write(tiff(make.grey()))
        assert np.array_equal(read_photo(file).pixels, make.grey())
        assert not file.closed


def without_photometric(grey):
    entry = struct.Struct("<HHI").pack
    return tiff(grey).replace(entry(262, 3, 1), entry(263, 3, 1), 1)


def strips(grey):
    return tiff(grey, compression="zlib", rowsperstrip=60)


REFUSED = {
    "cut": (lambda g: tiff(g)[:9000], "truncated"),
    "cut and compressed": (lambda g: strips(g)[:-99], "truncated"),
    "cut before its tags": (lambda g: b"II*\0\0\0\1\0" + g.tobytes(), "truncated"),
    "unwritten strip": (lambda g: with_tag(strips(g), "StripByteCounts", (9, 0)), "never written"),
    "missing strips": (lambda g: with_tag(strips(g), "ImageLength", 500), "never written"),
    "huge": (lambda g: with_tag(tiff(g), "ImageWidth", 4_000_000), "250 megapixels"),
    "complex": (lambda g: tiff(np.complex64(g)), "not brightness"),
    "mosaic": (lambda g: with_tag(tiff(g), "PhotometricInterpretation", 32803), "CFA"),
    "no meaning": (without_photometric, "black or white"),
    "undeclared gaps": (lambda g: tiff(np.float32(np.where(g, g, -3.4e38))), "huge values"),
}


@pytest.mark.parametrize(("save", "reason"), REFUSED.values(), ids=REFUSED)
def test_a_tiff_that_cannot_be_read_rightly_is_refused(make, save, reason):
    with pytest.raises(Unusable, match=reason):
        read_grey(io.BytesIO(save(make.grey())))
