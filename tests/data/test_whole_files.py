"""Files that give one patch each, colour, and bringing one shape to another."""

import numpy as np
import pytest
from PIL import Image

from crosswire.data.layout import Layout
from crosswire.errors import InputError


def coloured(make, seed, shape=(40, 70)):
    return np.dstack([make.grey(3 * seed + channel, shape) for channel in range(3)])


def test_whole_colour_photos_in_folders_of_classes(make, extract, folder_of):
    photos = {
        f"{'train' if n < 10 else 'test'}/{'ab'[n % 2]}/{n}.png": coloured(make, n)
        for n in range(14)
    }
    source = folder_of({name: make.picture(pixels) for name, pixels in photos.items()})
    made = extract("images", source, crop="Whole", colour=True, labels="folder", size=8)
    assert [len(table) for table in made.tables.values()] == [9, 4, 1]
    for row, line in zip(made.test, made.tables["test"], strict=True):
        assert line["file"].startswith(f"test/{line['label']}/")
        small = Image.fromarray(photos[line["file"]]).resize((8, 8), Image.Resampling.BILINEAR)
        np.testing.assert_allclose(
            255 * row.reshape(3, 8, 8), np.moveaxis(np.array(small), 2, 0), atol=1.01
        )


def test_colour_crops_are_the_grey_ones_in_colour(make, extract, folder_of):
    source = folder_of({f"{n}.png": make.picture(coloured(make, n)) for n in range(5)})
    colour, grey = (extract("images", source, crop=20, colour=each) for each in (True, False))
    luma = np.einsum("c,ncv->nv", [0.299, 0.587, 0.114], colour.train.reshape(-1, 3, 1024))
    np.testing.assert_allclose(luma, grey.train, atol=1 / 255)


def test_whole_recordings_of_any_length_keep_their_course(make, extract, folder_of):
    files = {}
    for seconds in (0.2, 0.3, 0.45, 1, 7):
        for label, tones in {"up": [300, 3000], "down": [3000, 300]}.items():
            hertz = np.repeat(tones, int(4000 * seconds))
            files[f"{label}/{seconds}.wav"] = make.sound(
                np.sin(np.cumsum(hertz) * np.pi / 4000) / 2, 8000
            )
    made = extract("audio", folder_of(files), seconds="whole", max_hz=3600, labels="folder")
    assert sum(map(len, made.tables.values())) == len(files)
    loudest = made.train.reshape(-1, 32, 32).argmax(1)  # from the top
    assert (loudest[:, 4] > loudest[:, -4]).tolist() == [
        r["label"] == "up" for r in made.tables["train"]
    ]
    with pytest.raises(InputError, match=r"Only 4 of the 10 recordings.*`seconds: whole`"):
        extract("audio", folder_of(files), max_hz=3600)


def test_a_source_of_mostly_small_photos_says_what_to_change(make, extract, folder_of):
    small = {f"s{n}.png": make.picture(make.grey(n, (50, 50))) for n in range(5)}
    with pytest.raises(InputError, match=r"Only 4 of the 9 photos.*`crop: whole`"):
        extract("images", folder_of(make.album(4) | small))


LAYOUTS = [
    Layout(*each)
    for each in [
        ((12,), "t"),
        ((64,), "s"),
        ((3, 9), "ct"),
        ((20, 2), "tc"),
        ((5, 7), "yx"),
        ((3, 6, 6), "cyx"),
        ((4, 8, 3), "yxc"),
    ]
]


@pytest.mark.parametrize("like", LAYOUTS)
@pytest.mark.parametrize("own", LAYOUTS)
def test_resizing_keeps_what_runs_from_left_to_right(own, like):
    ramp = np.broadcast_to(np.linspace(0, 1, own.plane_shape[2]), (2, *own.plane_shape))
    rows = np.float32(own.rows(ramp))
    planes = like.planes(own.resize(rows, like))
    assert (np.diff(planes) > -1e-6).all() and np.ptp(planes, axis=(1, 2)).max() < 1e-6
    assert planes[..., 0].max() < 0.2 and planes[..., -1].min() > 0.8
    np.testing.assert_equal(own.resize(rows, own), rows)


def test_a_flat_row_is_a_picture_only_if_it_folds_into_one(make):
    pictures = np.float32([make.grey(seed, (16, 16)).ravel() for seed in range(20)])
    traces = np.float32(np.random.default_rng(0).normal(size=(20, 256)).cumsum(1))
    assert [Layout.guess((256,), rows).axes for rows in (pictures, traces)] == ["s", "t"]
