import io
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from crosswire.data.images import read_photo
from crosswire.data.pictures import fingerprint, picture_groups


def dark_frame(generator):
    """Noise on the same faint glow, in the lowest of 16 bits."""
    glow = 30 * np.outer(np.hanning(128), np.hanning(128))
    return np.uint16(100 + glow + generator.normal(0, 5, glow.shape))


def page(generator):
    """The same margins and lines, with other words."""
    words = np.kron(generator.random((20, 50)) < 0.7, [[1] * 4] * 6 + [[0] * 4] * 4)
    return np.uint8(255 - 255 * np.pad(words, 30))


def scribble(generator):
    return np.uint8(255 * (gaussian_filter(generator.normal(size=(28, 28)), 2) > 0.1))


@pytest.mark.parametrize("draw", [dark_frame, page, scribble])
def test_pictures_that_only_look_alike_are_kept_apart(draw):
    generator = np.random.default_rng(0)
    pictures = [draw(generator) for _ in range(100)]
    marks = np.array([fingerprint(pixels, np.iinfo(pixels.dtype).max) for pixels in pictures])
    assert picture_groups(marks).tolist() == list(range(100))


@pytest.mark.skipif("CROSSWIRE_SHARED" not in os.environ, reason="needs real photos")
def test_real_photos_match_their_exports_and_nothing_else(make):
    paths = sorted(Path(os.environ["CROSSWIRE_SHARED"], "data/photos").glob("flickr-*"))[:100]
    files = [path.read_bytes() for path in paths]
    files += [make.picture(Image.open(io.BytesIO(file)), "JPEG", quality=40) for file in files]
    marks = np.array([fingerprint(*read_photo(io.BytesIO(file))) for file in files])
    assert picture_groups(marks).tolist() == 2 * list(range(100))
