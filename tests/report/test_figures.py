import numpy as np
import pytest

from crosswire.data.layout import Layout
from crosswire.data.whitening import Whitener
from crosswire.report.features import in_pixel_space
from crosswire.report.samples import show_samples
from crosswire.report.style import new_figure, save_figure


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


def test_pictures_are_laid_out_in_reading_order():
    axes = new_figure(2, 2).subplots()
    show_samples(axes, np.arange(6.0).reshape(3, 2), Layout((1, 2), "yx"))
    sheet = [[0, 1, -1, 2, 3], [-1] * 5, [4, 5, -1, -1, -1]]
    assert axes.images[0].get_array().filled(-1).tolist() == sheet


def test_a_trace_is_drawn_as_a_line_for_each_channel():
    axes = new_figure(2, 2).subplots()
    show_samples(axes, np.array([[0, 1, 0, 0.5, 0, 0]]), Layout((3, 2), "tc"))
    assert not axes.images
    np.testing.assert_allclose([line.get_ydata() for line in axes.lines], [[0] * 3, [0.9, 0.45, 0]])


def test_both_formats_are_written(tmp_path):
    save_figure(new_figure(2, 2), tmp_path / "figure.png")
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
