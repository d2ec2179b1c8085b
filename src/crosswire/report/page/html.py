"""The page as HTML. Each table and figure comes from the files that its own job wrote."""

import base64
import json
from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from crosswire import tidy
from crosswire.report.captions import label
from crosswire.report.page.readings import Reading
from crosswire.report.tables import Column
from crosswire.storage import write_text

_DOWNLOADS = {
    "table": {"CSV": (".csv", "text/csv"), "LaTeX": (".tex", "application/x-tex")},
    "figure": {"PDF": (".pdf", "application/pdf")},
}
_LONGEST_UNBROKEN = 20  # characters; a longer word, such as a file's name, may break anywhere
_PADDING, _READABLE = 2, 16  # characters between two columns, and in a line of a wrapped one


class Section(NamedTuple):
    anchor: str
    title: str
    paragraphs: Sequence[str] = ()
    exhibits: Sequence[Path] = ()  # tables and figures, by any of their files
    reading: Reading | None = None
    command: str = ""


class Opening(NamedTuple):
    """The first screen."""

    question: str
    setting: Sequence[str]  # the data, and what was trained
    reading: Reading
    picture: Path


def write_page(path: Path, opening: Opening, sections: Sequence[Section]) -> None:
    exhibits = {
        section.anchor: list(filter(None, map(_exhibit, section.exhibits))) for section in sections
    }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("crosswire.report.page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    widths = {each["width"] for own in exhibits.values() for each in own if "width" in each}
    page = templates.get_template("report.html").render(
        style=Markup(templates.get_template("report.css").render(widths=sorted(widths))),
        opening=opening,
        picture=_exhibit(opening.picture, prefix="answer-"),
        sections=sections,
        exhibits=exhibits,
        longest_unbroken=_LONGEST_UNBROKEN,
    )
    write_text(path, tidy.printable(page))


def _exhibit(path: Path, prefix: str = "") -> dict[str, Any] | None:
    """None for a figure that the study cannot have."""
    exhibit = dict(json.loads(path.with_suffix(".json").read_bytes()))
    if "columns" in exhibit:
        columns = [Column(*column) for column in exhibit["columns"]]
        rows = list(zip(*(column.cells for column in columns), strict=True))
        exhibit |= {"kind": "table", "columns": columns, "rows": rows, "width": _width(columns)}
    elif "svg" in exhibit:
        exhibit |= {"kind": "figure", "svg": Markup(exhibit["svg"])}
    else:
        return None
    exhibit["anchor"] = f"{prefix}{exhibit['kind']}-{label(path)}"
    exhibit["downloads"] = [
        (name, label(path) + suffix, media, base64.b64encode(content).decode())
        for name, (suffix, media) in _DOWNLOADS[exhibit["kind"]].items()
        for content in [path.with_suffix(suffix).read_bytes()]
    ]
    return exhibit


def _width(columns: Sequence[Column]) -> int:
    """The characters that a table needs side by side. With less room, each row becomes a card."""
    total = 0
    for name, cells, is_numeric in columns:
        unbroken = [*name.split(), *(cells if is_numeric else " ".join(cells).split())]
        least = min(_LONGEST_UNBROKEN, max(map(len, unbroken), default=0))
        total += _PADDING + max(least, min(_READABLE, max(map(len, cells)) // 2))
    return 10 * ceil(total / 10)
