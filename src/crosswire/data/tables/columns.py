"""Named columns, as every format gives them, and which of them are a data set's values."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosswire.data.sources import Unusable
from crosswire.errors import InputError

UNNAMED = "column "  # and its number, from 1
ONLY_ARRAY = "values"  # what the one array of a .npy is called
MISSING = re.compile(r"|nan|n/?a|null|-?inf(inity)?|#[a-z/0]+[!?]|#n/a", re.IGNORECASE)
_NO_CHANNEL = re.compile(
    r"((elapsed|unix|epoch|system|relative)[ _.]?)?"
    r"(t|time|timestamps?|date|datetime|index|idx|id|sample|frame|row|seconds?|secs?|ms"
    r"|label|class|group|subject|participant|split)"
    r"([ _.]?(s|ms|us|ns|sec|min|no|nr|number|id|utc|elapsed))?( ?[(\[/].*)?"
    r"|times|#|unnamed: 0|__index_level_\d__"
)
_FEWEST_TICKS = 8


class Choice(NamedTuple):
    """What the settings say about a file."""

    values: Sequence[str] = ()
    fields: Sequence[str] = ()  # which must be there, and are read as text
    optional_fields: Sequence[str] = ()
    recording: bool = False  # rows are moments, and columns channels
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None

    def is_field(self, name: str) -> bool:
        fields = [*self.fields, *self.optional_fields]
        return bool(fields) and plain(name) in map(plain, fields)


class Columns(NamedTuple):
    """Some rows of a file. A column may have further axes."""

    named: dict[str, NDArray[Any]]
    places: Sequence[int]  # of each row in the file, for messages
    unit: str = "row"  # what `places` count

    def place(self, row: int) -> str:
        return f"{self.unit} {self.places[row]}"


def plain(name: str) -> str:
    return name.strip().casefold()


def find(wanted: str, names: Iterable[str]) -> str | None:
    """The name that `wanted` stands for, in any case, or else the one whose last part it is."""
    names = list(names)
    for form in (str, plain, lambda name: plain(name).rpartition("/")[2]):
        if len(found := [name for name in names if form(name) in (wanted, plain(wanted))]) == 1:
            return found[0]
    return None


def require(wanted: str, names: Iterable[str], file: str) -> str:
    if (found := find(wanted, names)) is None:
        raise InputError(f"{file} has no column or array {wanted!r}, but {shortlist(names)}")
    return found


def shortlist(names: Iterable[str]) -> str:
    first = list(names)
    return ", ".join(first[:12]) + ", ..." * (len(first) > 12)


def value_names(named: Mapping[str, NDArray[Any]], choice: Choice, file: str) -> list[str]:
    """The columns that hold the values: those chosen, or else all numbers but times and fields."""
    if choice.values:
        names = [require(name, named, file) for name in choice.values]
        for name in names:
            if not is_numbers(named[name]):
                raise InputError(f"{file}: {name} holds {named[name].dtype}, not real numbers")
        return names
    numeric = [name for name, column in named.items() if is_numbers(column)]
    numeric = [name for name in numeric if not choice.is_field(name)]
    if len(blocks := [name for name in numeric if named[name].ndim > 1]) > 1:
        raise InputError(f"{file} holds {shortlist(blocks)}; name one of them as `values`")
    names = blocks or [name for name in numeric if not _NO_CHANNEL.fullmatch(plain(name))]
    if len(names) > 1 and _counts_up(named[names[0]], named[names[1]], choice.recording):
        del names[0]
    if not names:
        raise Unusable("holds no column of real numbers, beside times and fields")
    return names


def is_numbers(column: Any) -> bool:
    return bool(column.dtype.kind in "biuf")


def _counts_up(first: NDArray[Any], second: NDArray[Any], recording: bool) -> bool:
    """Whether a first column is a clock, or in an array the rows' numbers, whatever its name."""

    def ticks(column: NDArray[Any]) -> bool:
        values = column[:1000].astype(float, copy=False)
        steps = values[1:] - values[:-1]
        if len(steps) < _FEWEST_TICKS or steps.min() <= 0:
            return False
        return bool(np.median(steps) > steps.mean() / 2 if recording else (steps == 1).all())

    return ticks(first) and not ticks(second)


def as_text(column: NDArray[Any]) -> list[str]:
    """A field's values. A whole number is written without a point, and NaN is empty."""

    def text(value: Any) -> str:
        if isinstance(value, float):
            return "" if value != value else str(int(value)) if value.is_integer() else str(value)
        if isinstance(value, bytes):
            return value.decode(errors="backslashreplace").strip()
        return "" if value is None else str(value).strip()

    return list(map(text, column.reshape(len(column), -1)[:, 0].tolist()))
