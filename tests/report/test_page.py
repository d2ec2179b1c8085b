from html.parser import HTMLParser

import pytest

from crosswire import tidy
from crosswire.data.row_tables import write_lines
from crosswire.report import page
from crosswire.report.style import new_figure, save_figure
from crosswire.report.table1 import Described, write_table1

NAME = '<i>x & [a](b.html) ![c](d.png) | "q" *e*.jpg'


class Document(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for key, value in attrs if key in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def write_sources(folder, skipped):
    rows = [{"file": "a.jpg", "split": "test", "patches": 7, "skipped": ""}]
    rows += [{"file": name, "split": "", "patches": 0, "skipped": "too small"} for name in skipped]
    tidy.write_csv(folder / "sources.csv", list(rows[0]), rows)


@pytest.fixture
def document(tmp_path, curricula, simulate):
    write_sources(tmp_path, [NAME, "=1+1.jpg"])
    write_lines(tmp_path, "test", ["a,,a\n"])
    table, verdict, picture = (tmp_path / name for name in ("t.csv", "verdict.txt", "figure.png"))
    scores = simulate(curricula, {"audio+images": 1, "images+audio": 1})
    write_table1(
        table, verdict, scores, curricula, {"images": Described("photos", "file", tmp_path)}
    )
    save_figure(new_figure(1, 1), picture)
    parts = [
        table.with_suffix(".md"),
        page.beside_the_thesis(table),
        page.data_tables({"images": tmp_path}, {"images": "0123abcd"}),
        picture,
    ]
    settings = {"source": NAME, "url": "https://me:hunter2@example.org/a.zip?token=hunter2"}
    page.write_page(tmp_path / "page.html", {"Study": [verdict]}, {"All": parts}, {}, settings)
    return Document((tmp_path / "page.html").read_text(encoding="utf-8"))


def test_the_page_opens_with_the_verdicts_and_shows_the_published_values(document):
    assert document.text.index("contradicted") < document.text.index("Table 1")
    assert "+3.44677" in document.text
    assert "0123abcd" in document.text


def test_the_page_needs_no_other_file(document):
    assert "img" in document.tags
    assert all(address.startswith(("data:", "#")) for address in document.addresses)


def test_file_names_stay_text(document):
    assert NAME in document.text
    assert "\n=1+1.jpg" in document.text
    assert not document.tags & {"i", "em"}


def test_a_urls_secrets_stay_off_the_page(document):
    assert "https://example.org/a.zip" in document.text
    assert "hunter2" not in document.text


def test_a_long_list_of_skipped_files_is_cut_and_counted(tmp_path):
    write_sources(tmp_path, [f"{number}.jpg" for number in range(1000)])
    text = page.data_tables({"images": tmp_path}, {"images": ""})
    assert text.count(".jpg") == page.MOST_SKIPPED
    assert "too small (1000)" in text


def test_baselines_give_each_error_as_a_share_of_the_mean_patchs(curricula, simulate):
    text = page.against_baselines(simulate(curricula, {"audio": 25}, noise=1e-6), curricula)
    shares = {
        row.split("|")[2].strip(): row.split("|")[4].strip() for row in text.split("\n")[4:-3]
    }
    assert shares["audio, layer-wise"] == "0.750"
    assert shares["images+audio, layer-wise"] == "0.500"
    assert shares["mean_patch"] == "1.000"
