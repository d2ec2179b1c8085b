import csv
import html
import math

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from crosswire import tidy
from crosswire.report.tables import latex, markdown, number, read_table

AWKWARD = [
    "=SUM(A1:A9).jpg",
    "+1.png",
    "-1.png",
    "@home.wav",
    "  =1+1",
    "'=already quoted",
    "'tis.jpg",
    'a,"b"\nc.jpg',
    "NA",
    "007",
    "<b>bold</b> &amp; [link](x) `code` *stars* _under_ a|b \\ ~~gone~~",
    "größe 写真.jpg",
]


def test_a_spreadsheet_finds_no_formula_and_reading_restores_the_text(tmp_path):
    path = tmp_path / "table.csv"
    tidy.write_csv(path, ["file", "error"], [{"file": name, "error": -1.5} for name in AWKWARD])
    with path.open(encoding="utf-8", newline="") as handle:
        cells = list(csv.DictReader(handle))
    assert not any(row["file"].lstrip().startswith(tuple("=+-@")) for row in cells)
    assert {row["error"] for row in cells} == {"-1.5"}
    assert list(read_table(path, ["error"])["file"]) == AWKWARD


def test_unprintable_names_are_spelt_out_and_missing_values_are_empty(tmp_path):
    path = tmp_path / "table.csv"
    tidy.write_csv(path, "abc", [{"a": "caf\udce9\r.jpg", "b": math.nan, "c": None}])
    assert path.read_text(encoding="utf-8") == "a,b,c\ncaf\\udce9\\r.jpg,,\n"


@pytest.mark.parametrize("name", AWKWARD)
def test_markdown_shows_a_name_as_it_is(name):
    text = markdown(pd.DataFrame({"file": [name], "other": ["x"]}), "Title")
    rendered = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    cell = rendered.partition("<td")[2].partition(">")[2].partition("</td>")[0]
    assert "<" not in cell
    assert html.unescape(cell) == " ".join(name.split())


def test_latex_leaves_no_special_character_active():
    text = latex(pd.DataFrame({"a_b": [r"[1] \input{x} 5% & $#^~"]}), "x_y", ["p < 1"])
    assert r"{[}1{]} \textbackslash{}input\{x\} 5\% \& \$\#\textasciicircum{}\textascii" in text
    assert r"a\_b \\" in text
    assert r"\caption{x\_y}" in text
    assert r"p \textless{} 1" in text


@pytest.mark.parametrize(
    ("value", "text"), [(0.012345, "+0.01235"), (-123456.7, "-123457"), (0.0, "0"), (math.nan, "")]
)
def test_numbers_keep_four_digits_and_their_sign(value, text):
    assert number(value, signed=True) == text
