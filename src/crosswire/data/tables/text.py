"""Tables of text, and spreadsheets, whose cells go the same way."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import IO, Any

import numpy as np
import webencodings

from crosswire.data.sources import Unusable
from crosswire.data.tables.columns import Choice, Columns, require, shortlist
from crosswire.data.tables.dialect import Dialect, number, sniff, split
from crosswire.errors import InputError

_BLOCK_BYTES = 1 << 22
_SAMPLED_LINES = 400
_NOTHING = ' \t\r\n,;|"\x1a'  # a row of these alone is empty
_OPEN_QUOTE = re.compile(r'(^|[,;\t|])"([^"]|"")*$')

Lines = tuple[list[str], Sequence[int]]  # with their numbers in the file


def read_text(name: str, file: IO[bytes], choice: Choice) -> Iterator[Columns]:
    blocks = iter(partial(file.read, _BLOCK_BYTES), b"")
    texts, _ = webencodings.iter_decode(blocks, "utf-8", errors="backslashreplace")
    return _parse(name, _lines(name, texts), choice, "line")


def read_spreadsheet(name: str, file: IO[bytes], choice: Choice) -> Iterator[Columns]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(file)
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=False)
            for title in book.sheet_names
        }
    except CalamineError as error:
        raise Unusable(f"cannot be decoded: {error}") from error
    sizes = {title: sheet.height * sheet.width for title, sheet in sheets.items()}
    # A cover page or a note is no rival to the data.
    large = [title for title, size in sizes.items() if 4 * size > max(sizes.values())]
    if len(large) > 1 and not choice.sheet:
        raise InputError(f"{name} has data in {shortlist(large)}; name one of them as `sheet`")
    text = io.StringIO()
    for title in [require(choice.sheet, sheets, name)] if choice.sheet else large:
        rows = sheets[title].to_python(skip_empty_area=False)
        csv.writer(text, delimiter="\t").writerows(map(_cell, row) for row in rows)
    return _parse(name, _lines(name, [text.getvalue()]), choice._replace(separator="tab"), "row")


def _cell(value: object) -> object:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return " ".join(value.split()) if isinstance(value, str) else value


def _lines(name: str, texts: Iterable[str]) -> Iterator[Lines]:
    """The lines that hold anything, a block at a time."""
    rest, first = "", 1
    for text, following in _with_next(texts):
        if "\0" in text:
            raise Unusable("not a table of text")
        lines = io.StringIO(rest + text, newline="").readlines()
        if '"' in text:
            _join_quoted(lines)
        rest = lines.pop() if following and lines else ""
        if len(rest) > _BLOCK_BYTES:
            raise InputError(f"{name}, line {first}: is over {_BLOCK_BYTES >> 20} MB long")
        numbers = [n for n, line in enumerate(lines, start=first) if line.strip(_NOTHING)]
        if numbers:
            yield (
                lines if len(numbers) == len(lines) else [lines[n - first] for n in numbers],
                numbers,
            )
        first += len(lines)


def _join_quoted(lines: list[str]) -> None:
    """Join the lines of a cell that has several. Empty ones stay, to keep the numbering."""
    for place in range(len(lines) - 1):
        if lines[place].count('"') % 2 and _OPEN_QUOTE.search(lines[place]):
            lines[place : place + 2] = "", f"{lines[place].rstrip()} {lines[place + 1]}"


def _with_next(texts: Iterable[str]) -> Iterator[tuple[str, str]]:
    previous = ""
    for text in chain(filter(None, texts), [""]):
        if previous:
            yield previous, text
        previous = text


def _parse(name: str, blocks: Iterator[Lines], choice: Choice, unit: str) -> Iterator[Columns]:
    dialect = None
    for lines, numbers in blocks:
        if dialect is None:
            dialect = sniff(name, lines[:_SAMPLED_LINES], numbers[:_SAMPLED_LINES], choice)
            if not (any(dialect.numeric) or choice.fields):
                raise Unusable("holds no column of real numbers")
            lines, numbers = lines[dialect.start :], numbers[dialect.start :]
        if lines:
            columns = Columns({}, numbers, unit)
            try:
                yield columns._replace(named=_plain(lines, dialect))
            except ValueError:
                yield _cell_by_cell(name, lines, columns, dialect)


def _plain(lines: list[str], dialect: Dialect) -> dict[str, Any]:
    """NumPy's parser, which is fast, but takes only numbers as programs write them."""
    if dialect.decimal != ".":
        raise ValueError
    kinds = [(str(n), float if numeric else object) for n, numeric in enumerate(dialect.numeric)]
    separator = None if dialect.separator == " " else dialect.separator
    rows = np.loadtxt(lines, kinds, comments=None, delimiter=separator, quotechar='"', ndmin=1)
    return {name: rows[str(n)] for n, name in enumerate(dialect.names)}


def _cell_by_cell(name: str, lines: list[str], block: Columns, dialect: Dialect) -> Columns:
    """For numbers as people write them, and to say which line is at fault."""
    width, rows, places = len(dialect.names), [], []
    for line, place in zip(lines, block.places, strict=True):
        if line.startswith(("# ", "##")):
            continue
        (cells,), where = split([line], dialect.separator), f"{name}, {block.unit} {place}"
        if any(cells[width:]) or any(dialect.numeric[len(cells) :]):
            raise InputError(f"{where}: has {len(cells)} cells, but the other rows have {width}")
        row: list[Any] = (cells + [""] * width)[:width]
        for column in np.flatnonzero(dialect.numeric).tolist():
            try:
                row[column] = number(cells[column], dialect.decimal)
            except ValueError:
                raise InputError(
                    f"{where}: {dialect.names[column]} is "
                    f"{repr(cells[column]) if cells[column] else 'empty'}, among numbers"
                ) from None
        rows.append(row)
        places.append(place)
    table = np.array(rows, object).reshape(-1, width).T
    columns = zip(dialect.names, table, dialect.numeric, strict=True)
    named = {n: values.astype(float) if numeric else values for n, values, numeric in columns}
    return Columns(named, places, block.unit)
