import io
import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image

from crosswire.data.images import crops, read_grey, read_photo
from crosswire.data.sources import Unusable


def oriented(tag, turn, format="JPEG", **options):
    def save(grey, picture):
        exif = Image.Exif()
        exif[0x0112] = tag
        return picture(
            Image.fromarray(grey).transpose(turn), format, exif=exif.tobytes(), **options
        )

    return save


def shuffled_palette(grey, picture):
    image = Image.fromarray(255 - grey)
    image.putpalette(np.repeat(np.arange(255, -1, -1, dtype=np.uint8), 3).tobytes())
    return picture(image)


def in_mode(mode, format, **options):
    return lambda grey, picture: picture(
        Image.fromarray(grey).convert("RGB").convert(mode), format, **options
    )


def with_odd_resolution(grey, picture):
    entries = struct.pack("<HHHIIHHIII", 2, 274, 3, 1, 3, 282, 10, 1, 38, 0)
    exif = b"Exif\0\0II*\0\x08\0\0\0" + entries + struct.pack("<ii", -1, 0)
    return picture(grey[::-1, ::-1], "JPEG", exif=exif)


def with_chunk(png, name, content, place=33):
    chunk = struct.pack(">I", len(content)) + name + content
    return png[:place] + chunk + struct.pack(">I", zlib.crc32(name + content)) + png[place:]


SAVED = {
    "odd resolution": with_odd_resolution,
    "blank exif": lambda grey, picture: with_chunk(picture(grey), b"eXIf", bytes(20)),
    "cut exif": lambda grey, picture: picture(grey, "WEBP", lossless=True, exif=b"II*\0\x08"),
    "large profile": lambda grey, picture: picture(grey, icc_profile=bytes(3_000_000)),
    "16-bit png": lambda grey, picture: picture(grey.astype(np.uint16) * 257),
    "16-bit pgm": lambda grey, picture: picture(grey.astype(np.uint16) * 257, "PPM"),
    "big-endian tiff": lambda grey, picture: picture(grey.astype(">u2") * 257, "TIFF"),
    "floats to 1": lambda grey, picture: picture(np.float32(grey / 255), "TIFF"),
    "floats to 255": lambda grey, picture: picture(np.float32(grey), "TIFF"),
    "signed floats": lambda grey, picture: picture(np.float32(grey) - 100, "TIFF"),
    "palette": shuffled_palette,
    "upside down": oriented(3, Image.Transpose.ROTATE_180),
    "sideways": oriented(6, Image.Transpose.ROTATE_90),
    "mirrored": oriented(2, Image.Transpose.FLIP_LEFT_RIGHT),
    "sideways tiff": oriented(8, Image.Transpose.ROTATE_270, "TIFF"),
    "progressive": in_mode("RGB", "JPEG", progressive=True),
    "cmyk": in_mode("CMYK", "JPEG"),
    "webp": in_mode("RGB", "WEBP", quality=95),
    "avif": in_mode("RGB", "AVIF", quality=90, speed=10, max_threads=1),
    "bmp": in_mode("RGB", "BMP"),
    "gif": in_mode("L", "GIF"),
    "jpeg 2000": in_mode("RGB", "JPEG2000"),
    "sideways heic in tiles": oriented(
        6, Image.Transpose.ROTATE_90, "HEIF", tile_size=64, quality=90
    ),
    "two views": in_mode("RGB", "MPO", save_all=True, append_images=[Image.new("RGB", (9, 9))]),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_photo_reads_the_same_however_it_was_saved(make, save):
    grey = make.grey()
    read = read_grey(io.BytesIO(save(grey, make.picture)))
    assert np.abs(read - grey / 255).mean() < 0.008


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_grey_photo_in_colour_repeats_its_channel(make, save):
    saved = save(make.grey(), make.picture)
    grey, colour = read_photo(io.BytesIO(saved)), read_photo(io.BytesIO(saved), colour=True)
    assert (colour.pixels.dtype, colour.white) == (grey.pixels.dtype, grey.white)
    np.testing.assert_allclose(
        colour.pixels / grey.white, [grey.pixels / grey.white] * 3, atol=0.01
    )


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP", "TIFF"])
def test_colour_is_upright_and_in_rgb_order(make, format):
    planes = np.stack([make.grey(seed) for seed in range(3)])
    save = oriented(6, Image.Transpose.ROTATE_90, format, **{} if format == "TIFF" else BEST)
    photo = read_photo(io.BytesIO(save(np.dstack(planes), make.picture)), colour=True)
    assert (photo.pixels.shape, photo.pixels.dtype, photo.white) == (planes.shape, np.uint8, 255)
    assert np.abs(photo.pixels / 255 - planes / 255).mean() < 0.005


BEST = {"quality": 100, "subsampling": 0, "lossless": True}
DEEP = {
    "png": imagecodecs.png_encode,
    "jpeg 2000": lambda values: imagecodecs.jpeg2k_encode(values, level=0),
    "ppm": lambda values: b"P6 150 120 65535\n" + values.astype(">u2").tobytes(),
    "plain ppm": lambda values: b"P3 150 120 65535\n" + b" ".join(values.ravel().astype("S")),
}


@pytest.mark.parametrize("save", DEEP.values(), ids=DEEP)
def test_colour_of_16_bits_keeps_every_level(save):
    counts = np.random.default_rng(0).integers(0, 1024, (120, 150, 3), np.uint16)
    saved = bytes(save(counts))
    photo = read_photo(io.BytesIO(saved), colour=True)
    np.testing.assert_allclose(photo.pixels / photo.white * 65535, counts.transpose(2, 0, 1), 1e-6)
    grey = 65535 * read_grey(io.BytesIO(saved))
    np.testing.assert_allclose(grey, counts @ [0.299, 0.587, 0.114], atol=0.51)
    with pytest.raises(Unusable, match="cannot be decoded"):
        read_photo(io.BytesIO(saved[: len(saved) // 2]))


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("keyed", [True, False])
def test_a_png_of_16_bits_is_turned_and_laid_on_white(make, channels, keyed):
    grey, exif = make.grey().astype(np.uint16) * 4, Image.Exif()
    exif[0x0112] = 3
    alpha = [] if keyed else [np.uint16(65535) * (grey != 400)]
    png = bytes(imagecodecs.png_encode(np.dstack([grey] * channels + alpha).squeeze()))
    png = with_chunk(png, b"eXIf", exif.tobytes()[6:], -12)
    png = with_chunk(png, b"tRNS", channels * struct.pack(">H", 400)) if keyed else png
    expected = np.where(grey == 400, 65535, grey)[::-1, ::-1]
    assert np.array_equal(read_photo(io.BytesIO(png)).pixels, expected)
    assert np.array_equal(read_photo(io.BytesIO(png), colour=True).pixels, [expected] * 3)


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP"])
def test_an_animation_gives_its_first_frame_and_says_so(make, caplog, format):
    more = {"save_all": True, "append_images": [Image.fromarray(make.grey(1))], "lossless": True}
    with caplog.at_level("DEBUG", "crosswire"):
        read_photo(io.BytesIO(make.picture(make.grey(), format)))
        assert "only the first" not in caplog.text
        photo = read_photo(io.BytesIO(make.picture(make.grey(), format, **more)))
    assert np.array_equal(photo.pixels, make.grey())
    assert "only the first" in caplog.text


def test_ordinary_photos_need_no_scientific_decoder(make, folder_of):
    rgb = np.dstack([make.grey(seed) for seed in range(3)])
    folder = folder_of({format: make.picture(rgb, format) for format in ("JPEG", "PNG")})
    script = """
import pathlib, sys
from crosswire.data.images import read_photo
print([read_photo(path).white for path in pathlib.Path(sys.argv[1]).iterdir()])
print({"tifffile", "imagecodecs"} & sys.modules.keys())
"""
    said = subprocess.check_output([sys.executable, "-c", script, folder], text=True)
    assert said.splitlines() == ["[255, 255]", "set()"]


def test_a_colour_jpeg_has_the_usual_brightness(make):
    saved = make.picture(np.dstack([make.grey(seed) for seed in range(3)]), "JPEG", quality=95)
    usual = np.asarray(Image.open(io.BytesIO(saved)).convert("L")) / 255
    assert np.abs(read_grey(io.BytesIO(saved)) - usual).mean() < 0.002


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparent_pixels_are_laid_on_white(make, mode):
    grey = make.grey().clip(1)
    grey[:, :50] = 0
    if mode == "P":
        saved = make.picture(Image.fromarray(grey).convert("P"), transparency=0)
    else:
        saved = make.picture(np.dstack([grey] * (len(mode) - 1) + [np.uint8(255) * (grey > 0)]))
    np.testing.assert_allclose(
        read_grey(io.BytesIO(saved)), np.where(grey, grey / 255, 1), atol=1e-6
    )
    colour = read_photo(io.BytesIO(saved), colour=True)
    assert np.array_equal(colour.pixels, [np.where(grey, grey, 255)] * 3)


@pytest.mark.parametrize("side", [16_000, 40_000])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_picture_past_the_limit_is_refused_from_its_header(make, side):
    png = make.picture(make.grey())
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    claimed = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    with pytest.raises(Unusable, match="250 megapixels"):
        read_photo(io.BytesIO(claimed))


@pytest.mark.parametrize(("crop", "size"), [(100, 32), (32, 32), (17, 5), (8, 16)])
def test_crops_equal_pillows_bilinear_resize(make, crop, size):
    grey = np.random.default_rng(0).integers(0, 256, (120, 150), np.uint8)
    corners = np.array([[0, 0], [7, 30], [120 - crop, 150 - crop]])
    image = Image.fromarray(np.float32(grey / 255))
    expected = [
        np.ravel(image.crop((x, y, x + crop, y + crop)).resize((size, size), Image.BILINEAR))
        for y, x in corners
    ]
    photo = read_photo(io.BytesIO(make.picture(grey)))
    np.testing.assert_allclose(crops(photo, corners, crop, size), expected, atol=1e-5)
