"""Tidy UTF-8 CSV in which users' text stays text, even when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from crosswire.storage import atomic

# Control characters, and the surrogates that stand for a file name's undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
# Text that already starts with apostrophes gets one more, so that reading can undo it.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_PLAIN = re.compile(r"(\w[\w ./-]*)?")


def printable(text: str) -> str:
    """Spell out as backslash escapes the characters that no document can hold."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write the named columns of each row. None and NaN become empty cells.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as handle:
        writer = csv.writer(handle, lineterminator="\n")
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row[column]) for column in columns] for row in rows)


def csv_line(cells: Sequence[str]) -> str:
    """One line of such a table."""
    if all(map(_PLAIN.fullmatch, cells)):
        return ",".join(cells) + "\n"
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(_cell, cells))
    return line.getvalue()


def read_csv(path: Path) -> list[dict[str, str]]:
    """Read what `write_csv` wrote, as text and without the protective apostrophes."""
    with path.open(encoding="utf-8", newline="") as handle:
        header, *rows = ([_text(cell) for cell in row] for row in csv.reader(handle))
    return [dict(zip(header, row, strict=True)) for row in rows]


def _cell(value: object) -> object:
    if isinstance(value, str):
        return "'" * bool(_FORMULA.match(value)) + printable(value)
    return None if value != value else value


def _text(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
