"""How a text table is written: its separator, its decimal mark, and where its rows begin."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from crosswire.data.tables.columns import MISSING, UNNAMED, Choice, plain
from crosswire.errors import InputError

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
_MINUS = "\N{MINUS SIGN}"
_GROUPING = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_NUMBER = re.compile(rf"[-+{_MINUS}]?(\d[\d{_GROUPING}]*([.,]\d*)*|[.,]\d+)([eE][-+]?\d+)?")
_PLAIN = re.compile(r"-?\d+(\.\d+)?")
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d?\d?([{other}{_GROUPING}]\d{{3}})+([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
_ROWS_FOR_KINDS = 5


class Dialect(NamedTuple):
    separator: str
    decimal: str
    names: list[str]
    numeric: list[bool]
    start: int  # the position of the first row of data among the sampled lines


def split(lines: Sequence[str], separator: str) -> list[list[str]]:
    if separator == " ":
        lines = [line.strip().replace("\t", " ") for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in reader]


def number(cell: str, decimal: str) -> float:
    """A number as people write it. Raises ValueError for anything else."""
    cell = cell.strip().replace(_MINUS, "-")
    if _GROUPED[decimal].fullmatch(cell):
        cell = re.sub(rf"[^-\d{decimal}]", "", cell)
    elif "_" in cell or (decimal == "," and "." in cell):
        raise ValueError(cell)
    return float(cell.replace(decimal, "."))


def sniff(file: str, lines: Sequence[str], numbers: Sequence[int], choice: Choice) -> Dialect:
    """From the first non-empty `lines` of a file, whose line numbers are `numbers`."""
    separator = (
        SEPARATORS[choice.separator] if choice.separator else _separator(file, lines, numbers)
    )
    body = split(_body(lines), separator)
    width = Counter(map(len, body)).most_common(1)[0][0]
    columns = zip(*(row for row in body if len(row) == width), strict=True)
    numeric = list(map(_holds_numbers, columns))
    header, start = _header(lines, separator, numeric, choice)
    header += [""] * (width - len(header))
    names = [name or f"{UNNAMED}{place + 1}" for place, name in enumerate(header[:width])]
    if header[0] == "" and any(header):
        names[0] = "index"  # as pandas and R write it
    if len(twice := [name for name, count in Counter(names).items() if count > 1]):
        raise InputError(f"{file}, line {numbers[start - 1]}: two columns are called {twice[0]!r}")
    numeric = [is_so and not choice.is_field(n) for n, is_so in zip(names, numeric, strict=True)]
    decimal = {"comma": ",", "point": ".", None: ""}[choice.decimal]
    decimal = decimal or _decimal(file, lines[start:], numbers[start:], separator, numeric)
    return Dialect(separator, decimal, names, numeric, start)


def _body(lines: Sequence[str]) -> Sequence[str]:
    """Some lines of the later half, where no title or header is."""
    return lines[len(lines) // 2 :][:: -1 - len(lines) // (2 * _ROWS_FOR_KINDS)]


def _holds_numbers(cells: Sequence[str]) -> bool:
    """Gaps count as numbers, so that they are reported and their column is not passed over."""
    if all(map(_PLAIN.fullmatch, cells)):
        return True
    filled = list(filter(None, cells))
    numbers = sum(_is_number(cell) or bool(MISSING.fullmatch(cell)) for cell in filled)
    return 2 * numbers >= max(1, len(filled))


def _is_number(cell: str) -> bool:
    """With either decimal mark. A date such as 31.12.2026 is none."""
    if _PLAIN.fullmatch(cell):
        return True
    return bool(_NUMBER.fullmatch(cell)) and (_reads(cell, ".") or _reads(cell, ","))


def _separator(file: str, lines: Sequence[str], numbers: Sequence[int]) -> str:
    """That under which the rows are equally long and most cells are numbers."""
    body = _body(lines)
    found = [
        s for s in SEPARATORS.values() if 2 * sum(s in row.strip() for row in body) > len(body)
    ]
    if found == [","] and all(re.fullmatch(r"-?\d+(,\d+)?", line.strip()) for line in body):
        # One column with decimal commas, or two of whole numbers. Only a header tells.
        words = [line for line in lines[: len(lines) // 2 + 1] if re.search(r"[^\d\s,+-]", line)]
        if words:
            return "," if "," in words[-1] else ";"
        raise InputError(
            f"{file}, line {numbers[-1]}: {lines[-1].strip()} could be one number or two. Set "
            "`separator: comma` for two, or `separator: semicolon` for one"
        )
    if len(found) < 2:
        return found[0] if found else ";"

    def merit(separator: str) -> tuple[bool, float]:
        rows = split(body, separator)
        cells = [cell for row in rows for cell in row]
        even = 2 * Counter(map(len, rows)).most_common(1)[0][1] > len(rows)
        share = sum(map(_is_number, cells)) / len(cells)
        # Spaces also occur within text, so they part only numbers.
        return even and len(cells) > len(rows) and (separator != " " or share == 1), share

    return max(found, key=merit)


def _header(
    lines: Sequence[str], separator: str, numeric: Sequence[bool], choice: Choice
) -> tuple[list[str], int]:
    """The names of the columns, if there are any, and the position of the first row of data."""
    wanted = set(map(plain, [*choice.fields, *choice.values]))
    header: list[str] = []
    named = False  # by a row that has a wanted name, which no title can take the place of
    for place, line in enumerate(lines):
        (cells,) = split([re.sub(r"^# ?(?=\w)", "", line.lstrip(" "))], separator)
        values = [cell for cell, is_so in zip(cells, numeric, strict=False) if is_so]
        count, full = sum(map(_is_number, values)), 2 * sum(map(bool, cells)) > len(numeric)
        if not named and wanted & set(map(plain, cells)):
            header, named = cells, True
        elif not header and _are_numbered(values, lines[place + 1 : place + 2], separator, numeric):
            header = cells
        elif not line.startswith("# ") and (
            2 * count > sum(numeric) or (header and (count or (full and sum(numeric) <= named)))
        ):
            return header, place
        elif not named:
            # Of full rows in a run, the first has the names, and the others their units.
            is_units = header and full and sum(map(bool, header)) >= sum(map(bool, cells)) > 1
            header = header if is_units else cells if full and not count else []
    return header, len(lines)


def _are_numbered(
    cells: Sequence[str], following: Sequence[str], separator: str, numeric: Sequence[bool]
) -> bool:
    """Whether a first row counts the columns off in even steps, as the next row does not."""

    def even(row: Sequence[str]) -> bool:
        values = [float(cell) for cell in row if _PLAIN.fullmatch(cell)]
        steps = [b - a for a, b in pairwise(values)]
        return 2 * len(values) > len(row) and len(steps) > 1 and 0 < max(steps) < 1.01 * min(steps)

    if not (even(cells) and following):
        return False
    (below,) = split(following, separator)
    return not even([cell for cell, is_so in zip(below, numeric, strict=False) if is_so])


def _decimal(
    file: str, lines: Sequence[str], numbers: Sequence[int], separator: str, numeric: Sequence[bool]
) -> str:
    if not any("," in line if separator != "," else '"' in line for line in lines):
        return "."
    doubt = None
    for place, row in zip(numbers, split(lines, separator), strict=False):
        for cell, is_so in zip(row, numeric, strict=False):
            if is_so and _is_number(cell) and ("," in cell or "." in cell):
                fitting = [mark for mark in ".," if _reads(cell, mark)]
                if len(fitting) == 1:
                    return fitting[0]
                doubt = doubt or ("," in cell and (place, cell))
    if doubt:
        raise InputError(
            f"{file}, line {doubt[0]}: the comma in {doubt[1]} could mark decimals or thousands. "
            "Set `decimal: comma` or `decimal: point`"
        )
    return "."


def _reads(cell: str, decimal: str) -> bool:
    try:
        number(cell, decimal)
    except ValueError:
        return False
    return True
