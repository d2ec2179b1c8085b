import io
import struct
import zlib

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


SAVED = {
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
