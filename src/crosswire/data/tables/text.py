"""Tables of text, and spreadsheets, whose cells go the same way."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import IO, Any

import numpy as np
import webencodings

from crosswire.data.sources import Unusable
from crosswire.data.tables.columns import Choice, Columns, require, shortlist
from crosswire.data.tables.dialect import Dialect, number, sniff, split
from crosswire.errors import InputError

_BLOCK_BYTES, _BYTES_A_THREAD = 1 << 22, 1 << 20
_SAMPLED_LINES, _MOST_LINES_IN_A_CELL = 400, 20
_NOTHING = ' \t\r\n,;|"\x1a'  # a row of these alone is empty
_OPEN_QUOTE = re.compile(r'(^|[,;\t|])"([^"]|"")*$')


def read_text(name: str, file: IO[bytes], choice: Choice) -> Iterator[Columns]:
    blocks = iter(partial(file.read, _BLOCK_BYTES), b"")
    texts, _ = webencodings.iter_decode(blocks, "utf-8", errors="backslashreplace")
    return _parse(name, _blocks(name, texts), choice, "line")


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
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
            map(_cell, row) for row in rows
        )
    return _parse(name, [text.getvalue()], choice._replace(separator="tab"), "row")


def _cell(value: object) -> object:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return " ".join(value.split()) if isinstance(value, str) else value


def _blocks(name: str, texts: Iterable[str]) -> Iterator[str]:
    """The same text, cut only between rows, and with one kind of line ending."""
    block = ""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    for text in map(newlines.decode, texts):
        if "\0" in text:
            raise Unusable("not a table of text")
        if block:
            end = _last_row_end(block)
            if len(block) - end > 2 * _BLOCK_BYTES:
                raise InputError(f"{name} has a line of over {2 * _BLOCK_BYTES >> 20} MB")
            yield block[:end]
            text = block[end:] + text
        block = text
    yield block


def _last_row_end(text: str) -> int:
    end = last = text.rfind("\n") + 1
    for _ in range(_MOST_LINES_IN_A_CELL):
        if '"' not in text or not text.count('"', 0, end) % 2:
            return end
        end = text.rfind("\n", 0, end - 1) + 1
    return last


def _lines(text: str, first: int) -> tuple[list[str], list[int]]:
    """The rows that hold anything, and the numbers of their lines."""
    lines = text.split("\n")
    if '"' in text:
        _join_quoted(lines)
    numbers = [n for n, line in enumerate(lines, start=first) if line.strip(_NOTHING)]
    return [lines[number - first] for number in numbers], numbers


def _join_quoted(lines: list[str]) -> None:
    """Join the lines of a cell that has several. Empty ones stay, to keep the numbering."""
    for place in range(len(lines) - 1):
        if lines[place].count('"') % 2 and _OPEN_QUOTE.search(lines[place]):
            lines[place : place + 2] = "", f"{lines[place].rstrip()} {lines[place + 1]}"


def _parse(name: str, blocks: Iterable[str], choice: Choice, unit: str) -> Iterator[Columns]:
    dialect, places = None, range(1, 1)
    for text in blocks:
        places = range(places.stop, places.stop + text.count("\n"))
        if dialect and any(dialect.numeric) and (named := _plain(text, len(places), dialect)):
            yield Columns(named, places, unit)
            continue
        lines, numbers = _lines(text, places.start)
        if lines and dialect is None:
            dialect = sniff(name, lines[:_SAMPLED_LINES], numbers[:_SAMPLED_LINES], choice)
            if not (any(dialect.numeric) or choice.fields):
                raise Unusable("holds no column of real numbers")
            lines, numbers = lines[dialect.start :], numbers[dialect.start :]
        if lines and dialect:
            block = Columns(_plain("\n".join(lines), len(lines), dialect), numbers, unit)
            yield block if block.named else _cell_by_cell(name, lines, block, dialect)


def _plain(text: str, rows: int, dialect: Dialect) -> dict[str, Any]:
    """Arrow's parser, which is fast, but gives nothing unless all is as programs write it."""
    import pyarrow
    import pyarrow.csv

    if dialect.separator == " ":
        text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
    elif ' "' in text:
        return {}
    options = _arrow_options(
        dialect.separator, dialect.decimal, tuple(dialect.numeric), len(text) > _BYTES_A_THREAD
    )
    try:
        table = pyarrow.csv.read_csv(pyarrow.py_buffer(text.encode()), *options)
    except pyarrow.ArrowInvalid:
        return {}
    if not len(table) == rows > 0:
        return {}
    # Arrow's own way to NumPy would load pandas.
    columns = zip(dialect.names, dialect.numeric, table.combine_chunks().columns, strict=True)
    return {
        name: np.from_dlpack(column.chunk(0)) if numeric else np.array(column.to_pylist(), object)
        for name, numeric, column in columns
    }


@lru_cache
def _arrow_options(
    separator: str, decimal: str, numeric: tuple[bool, ...], threaded: bool
) -> tuple[Any, ...]:
    from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions

    types = {str(n): "float64" if is_so else "string" for n, is_so in enumerate(numeric)}
    return (
        ReadOptions(use_threads=threaded, block_size=_BYTES_A_THREAD, column_names=list(types)),
        ParseOptions(delimiter=separator),
        ConvertOptions(column_types=types, null_values=[], decimal_point=decimal),
    )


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
