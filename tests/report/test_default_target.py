"""The whole workflow, from tiny sources to the page, which a real browser then reads."""

import base64
import html
import io
import re
import shutil
import subprocess
import unicodedata
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

BRIEF = {"batch_size": 10, "epochs": 1}
MEMORY = {"hidden": [4], "top_units": 4, "channel": BRIEF, "top": BRIEF, "backfit": BRIEF}
NETWORK = {"hidden": [4], **BRIEF}
MODELS = {"dla": MEMORY, "dla_tuned": MEMORY, "backprop": NETWORK, "backprop_tuned": NETWORK}
ASSOCIATION = {
    "digits": "digits",
    "repeats": 1,
    "examples": {"train": 4, "valid": 2, "test": 2},
    "models": MODELS,
    "judges": {"judge": NETWORK, "second_judge": NETWORK},
    "noise": {"models": MODELS},
    "unpaired": {"examples": 2, "dla": MEMORY},
}
WORTH = {
    "hidden": [8, 4],
    "amounts": [10, 30],
    "repeats": 2,
    "source_updates": 10,
    "search": {"updates": 4},
}
SKIPPED = '=<i>private & [a](b.html) | "q" *e* 写真_with_a_name_too_long_for_a_line_of_a_phone.png'
HIDDEN = """() => [...document.querySelectorAll("td, p, svg, pre")].filter(e => {
    const box = e.getBoundingClientRect();
    const spills = e.tagName != "svg" && e.scrollWidth > e.clientWidth + 1;
    return e.textContent.trim() && (!box.width || box.left < 0 || box.right > innerWidth || spills);
}).map(e => e.textContent.slice(0, 40))"""


@pytest.fixture(scope="module")
def study(tmp_path_factory, study_in):
    """Its page is first built by default, as private.html, and then with `show_data`."""
    study, random = study_in(tmp_path_factory.mktemp("report")).start(), np.random.default_rng(0)
    (study / "digits").mkdir()
    pictures = random.integers(256, size=(400, 8, 8))
    for name, array in (("images-idx3", pictures), ("labels-idx1", np.arange(400) % 10)):
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        (study / f"digits/train-{name}-ubyte").write_bytes(header + array.astype("u1").tobytes())
    (study / "private album").mkdir()
    for number, small in enumerate(pictures[:8].astype("u1")):
        Image.fromarray(small).resize((40, 40)).save(study / f"private album/private-{number}.png")
    (study / "private album" / SKIPPED).write_bytes(b"no picture")
    photos = {"kind": "images", "source": "private album", "size": 4, "crop": 8, "patches": 200}
    study.configure(
        datasets={"images": photos, "unused": {"kind": "array", "source": "/private/unused.npy"}},
        association=ASSOCIATION,
        worth=WORTH,
        transfer={"seeds": 2, "seeds_per_job": 2},
    )
    study.run("--cores", 2)
    shutil.copy(study / "results/report.html", study / "private.html")
    study.configure(report={"show_data": True})
    study.run("--cores", 2)
    return study


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(study, browser):
    def visit(width=1366, height=768, **options):
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.goto((study / "results/report.html").as_uri())
        return page

    return visit


def test_the_first_screen_answers_and_needs_no_network(visit):
    page = visit()
    opening = page.locator("header")
    for part in ("help a network with images?", "from 8 files", "% of the error", "Against PCA"):
        assert part in opening.inner_text()
    assert opening.locator("svg").count() == 1
    assert opening.bounding_box()["height"] < 768
    page.locator("#repeat").scroll_into_view_if_needed()
    assert page.locator("nav").bounding_box()["y"] == 0
    assert "trained on the CPU" in page.inner_text("#repeat")
    assert [url for url in page.requested if not url.startswith("data:")] == [page.url]


def test_the_page_holds_every_study_with_captions_anchors_and_downloads(study, visit):
    page = visit()
    for part in ("Hypothesis 1", "-0.36072", "Transfer matrix", "Diagnostics", "90.74"):
        assert part in page.inner_text("main")
    names = [f"figure{number}" for number in (3, 4, 5, 6, 7, 9)] + ["upper_features", "worth"]
    for name in names:
        assert len(page.inner_text(f"#figure-{name} figcaption p >> nth=0")) > 40
    ids = page.eval_on_selector_all("[id]", "all => all.map(each => each.id)")
    links = page.eval_on_selector_all("a[href^='#']", "all => all.map(a => a.hash.slice(1))")
    assert len(ids) == len(set(ids)) and set(links) <= set(ids)
    for anchor, form, file in [
        ("table-table1", "CSV", "table1.csv"),
        ("table-digits-table1", "LaTeX", "association/digits/table1.tex"),
        ("figure-figure6", "PDF", "figures/figure6.pdf"),
    ]:
        with page.expect_download() as download:
            page.click(f"#{anchor} >> a:text-is('{form}')")
        assert download.value.path().read_bytes() == (study / "results" / file).read_bytes()


def test_every_cell_is_printed_on_a4(visit):
    page = visit()
    cells = [re.sub(r"\s", "", text) for text in page.locator("td").all_text_contents()]
    printed = []

    def keep_if_on_the_sheet(text, matrix, text_matrix, *_):
        if 0 <= text_matrix[4] * matrix[0] + matrix[4] < 595:
            printed.append(text)

    for sheet in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages:
        sheet.extract_text(visitor_text=keep_if_on_the_sheet)
    text = unicodedata.normalize("NFKC", re.sub(r"\s", "", "".join(printed)))
    assert len(cells) > 500
    assert [cell for cell, count in Counter(cells).items() if text.count(cell) < count] == []


@pytest.mark.parametrize("width", [390, 800, 1366])
def test_nothing_is_hidden_at_any_width(visit, width):
    page = visit(width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(HIDDEN) == []


def test_the_page_follows_a_dark_theme(visit):
    shots = [visit(color_scheme=scheme).screenshot() for scheme in ("light", "dark")]
    light, dark = (np.median(Image.open(io.BytesIO(shot)).convert("L")) for shot in shots)
    assert dark < 50 and light > 200


def test_skipped_files_are_counted_and_named_as_text(visit):
    page = visit()
    assert page.locator("#table-data td[data-column='Files skipped']").all_inner_texts() == [
        "1",
        "0",
    ]
    assert page.inner_text("#table-skipped-images td >> nth=0") == SKIPPED
    assert not page.locator("main i, main em").count()
    files = page.inner_text("#table-files-images tbody")
    assert sorted(re.findall(r"private-(\d)", files)) == list("01234567")


def test_by_default_a_users_own_data_stay_off_the_page(study):
    def contents(name):
        page = (study / name).read_text(encoding="utf-8")
        files = re.findall(r'href="data:(?:text|application/x)[^,]*,([^"]*)"', page)
        return page, "".join(base64.b64decode(file).decode() for file in files)

    page, downloads = contents("private.html")
    for secret in ("private-", "private album", "/private", "audio.npy", str(study.path)):
        assert secret not in page + downloads
    for name in ("figure3", "figure4", "figure5", "figure9", "upper_features", "digits-figure7"):
        assert f'id="figure-{name}"' not in page
    shown = "".join(contents("results/report.html"))
    assert "private-3.png" in shown and "unused.npy" not in shown


def test_the_pages_command_gives_the_same_tables_in_an_empty_folder(study, study_in, tmp_path):
    first = study_in(shutil.copytree(study.path, tmp_path / "first", symlinks=True))
    first.configure(report={"studies": ["worth", "transfer"]})
    assert not [rule for rule in first.plan("all") if rule not in ("page", "all")]
    first.run()
    page = (first / "results/report.html").read_text(encoding="utf-8")
    command = html.unescape(re.search(r'<pre id="command">(.*?)</pre>', page, re.DOTALL)[1])
    assert "association" not in command and len(command.splitlines()) < 25
    (empty := tmp_path / "empty").mkdir()
    # The shell writes the config, and leaves the run to the tests' quicker way to start one.
    script = ["bash", "-ec", f'crosswire() {{ echo "$@"; }}\n{command}']
    assert subprocess.check_output(script, cwd=empty, text=True) == "run\n"
    study_in(empty).run()
    tables = sorted(path.name for path in (empty / "results").glob("*.csv"))
    assert {"worth.csv", "table1.csv", "controls.csv", "matrix.csv"} <= set(tables)
    for name in tables:
        assert (empty / "results" / name).read_text() == (first / "results" / name).read_text()
    assert not (empty / "results/association").exists()


def test_the_tables_agree_with_each_other(study):
    table1, controls, matrix, plasticity = (
        pd.read_csv(study / f"results/{name}.csv")
        for name in ("table1", "controls", "matrix", "plasticity")
    )
    parts = controls.query("schedule == 'interleaved'").set_index("contrast")["estimate"]
    gain = table1.set_index("contrast")["estimate"]["1-2"]
    assert parts[["schedule", "exposure", "statistics", "content"]].sum() == pytest.approx(gain)
    assert parts["schedule"] == 0
    cells = matrix.set_index(["schedule", "source", "target"])["estimate"]
    assert cells["interleaved", "audio", "images"] == pytest.approx(gain)
    losses = plasticity.set_index(["schedule", "measure"])["estimate"]
    assert losses["interleaved", "plasticity_loss"] == pytest.approx(-parts["source"])


def test_snakemakes_own_report_has_the_captions(study):
    study.run("--report", "provenance.html")
    assert "most excites each unit" in (study / "provenance.html").read_text(encoding="utf-8")
