import json
import warnings

import numpy as np
import pytest
from matplotlib import font_manager
from PIL import Image
from pypdf import PdfReader

from crosswire.data.layout import Layout
from crosswire.data.whitening import Whitener
from crosswire.report.captions import Caption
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


def saved(folder, name):
    figure = new_figure(2, 2)
    figure.subplots().barh([name], [1])
    save_figure(figure, folder / "figure.png", Caption("A title", ["A key."], number="Figure 1"))
    return json.loads((folder / "figure.json").read_bytes())


def test_each_format_holds_the_drawing_and_keeps_the_caption_out_of_it(tmp_path):
    for_page = saved(tmp_path, "birdsong")
    with Image.open(tmp_path / "figure.png") as picture:
        assert (np.asarray(picture.convert("L")) < 128).mean() > 0.2
        assert picture.text["Title"] == "A title"
    (sheet,) = PdfReader(tmp_path / "figure.pdf").pages
    for text in (sheet.extract_text(), for_page["svg"]):
        assert "birdsong" in text and "A title" not in text and "Figure 1" not in text
    assert for_page["heading"] == "Figure 1. A title"


def test_chinese_and_japanese_names_are_drawn(tmp_path):
    if not any("CJK" in path for path in font_manager.findSystemFonts()):
        pytest.skip("needs a Noto CJK font")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        assert "写真のねこ" in saved(tmp_path, "写真のねこ")["svg"]
    assert "写真のねこ" in PdfReader(tmp_path / "figure.pdf").pages[0].extract_text()
