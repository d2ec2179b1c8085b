import csv
import html
import math

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from crosswire import tidy
from crosswire.report.captions import Caption
from crosswire.report.tables import evenly, latex, markdown, read_table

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
    text = markdown(pd.DataFrame({"file": [name], "other": ["x"]}), Caption("Title"))
    rendered = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    cell = rendered.partition("<td")[2].partition(">")[2].partition("</td>")[0]
    assert "<" not in cell
    assert html.unescape(cell) == " ".join(name.split())


def test_latex_leaves_no_special_character_active():
    frame = pd.DataFrame({"a_b": [r"[1] \input{x} 5% & $#^~"]})
    text = latex(frame, Caption("x_y", ["p < 1"], number="Table 1"), "table1")
    assert r"{[}1{]} \textbackslash{}input\{x\} 5\% \& \$\#\^{}\textasciitilde{}" in text
    assert r"a\_b " in text
    assert r"\caption{x\_y}\label{tab:table1}" in text and "Table 1" not in text
    assert r"p \ensuremath{<} 1" in text


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([0.012345, -0.5, math.nan], ["+0.0123", "-0.5000", ""]),
        ([-123456.7, -0.2], ["-123,457", "+0"]),
    ],
)
def test_a_columns_numbers_have_equal_decimals(values, texts):
    assert evenly(values, "+") == texts
