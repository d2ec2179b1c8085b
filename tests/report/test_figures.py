import numpy as np
import pytest

from crosswire.data.whitening import Whitener
from crosswire.report.features import in_pixel_space
from crosswire.report.samples import as_tiles
from crosswire.report.style import new_figure, save_figure, show_tiles


@pytest.mark.parametrize("method", ["none", "zca", "pca"])
def test_a_feature_is_the_patch_that_whitens_to_the_units_weights(method):
    random = np.random.default_rng(0)
    rows = (3 + random.normal(size=(200, 9)) @ random.normal(size=(9, 9))).astype(np.float32)
    whitener = Whitener.fit(lambda: [rows], method, regulariser=0.1)
    first, second = random.normal(size=(9, 4)), random.normal(size=(4, 2))
    features = in_pixel_space([first, second], whitener.inverse_transform)
    for feature, weights in zip(features, (first, first @ second), strict=True):
        moved = whitener.transform(rows[0] + feature) - whitener.transform(rows[0])
        np.testing.assert_allclose(moved, weights.T, atol=1e-4)


def test_rows_of_any_width_are_laid_out_in_reading_order():
    axes = new_figure(2, 2).subplots()
    show_tiles(axes, as_tiles(np.arange(9.0).reshape(3, 3)), columns=2)
    assert axes.images[0].get_array().filled(-1).tolist() == [
        [0, 1, -1, 3, 4],
        [2, -1, -1, 5, -1],
        [-1, -1, -1, -1, -1],
        [6, 7, -1, -1, -1],
        [8, -1, -1, -1, -1],
    ]


def test_both_formats_are_written(tmp_path):
    save_figure(new_figure(2, 2), tmp_path / "figure.png")
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
