"""What the commands print, and how they word a time or a size."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

from rich.console import Console
from rich.filesize import decimal
from rich.table import Table
from rich.text import Text

# A file's name could otherwise move the cursor or retitle the terminal.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Screen:
    """Keeps hold of the real output while Snakemake's goes to a log."""

    def __init__(self) -> None:
        self.out, self.err = _console(sys.stdout), _console(sys.stderr)

    def say(self, text: str = "") -> None:
        self.out.print(_plain(text), soft_wrap=not self.out.is_terminal)

    def line(self, text: str) -> None:
        """Never broken, so that a path in it can be copied."""
        self.out.print(_plain(text), soft_wrap=True)

    def warn(self, text: str) -> None:
        # Only the console that draws the bar can print above it.
        console = self.out if self.out.is_terminal and self.err.is_terminal else self.err
        console.print(_plain(text), soft_wrap=True)

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """The first column is text, and the others are figures."""
        table = Table(box=None, pad_edge=False)
        for place, heading in enumerate(headings):
            table.add_column(heading, justify="right" if place else "left", overflow="fold")
        for row in rows:
            table.add_row(*(_plain(str(cell)) for cell in row))
        self.out.print(table)


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    minutes = round(seconds / 60)
    return f"{seconds / 60:.1f} min" if minutes < 10 else _long(minutes)


def size(count: float) -> str:
    return decimal(round(count))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _long(minutes: int) -> str:
    return f"{minutes} min" if minutes < 100 else f"{minutes / 60:,.1f} h"


def _plain(text: str) -> Text:
    return Text(_CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text))


def _console(stream: TextIO) -> Console:
    own = os.dup(stream.fileno())
    file = os.fdopen(own, "w", encoding=stream.encoding, errors="backslashreplace")
    return Console(file=file, highlight=False, width=None if file.isatty() else 200)
