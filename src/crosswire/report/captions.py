"""The words that let a table or figure be read alone, and the file that takes it to the page."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from crosswire.storage import write_text


class Caption(NamedTuple):
    """All of it is plain text."""

    title: str
    key: Sequence[str] = ()  # how to read it
    findings: Sequence[str] = ()  # what it shows
    number: str = ""  # that of its counterpart in a paper, such as `Table 1`

    @property
    def heading(self) -> str:
        return f"{self.number}. {self.title}" if self.number else self.title


def write_for_page(path: Path, caption: Caption, **content: Any) -> None:
    """Write a .json beside `path`, with a table's `columns` or a figure's `svg`."""
    shown = {**caption._asdict(), "heading": caption.heading, **content}
    write_text(path.with_suffix(".json"), json.dumps(shown))


def label(path: Path) -> str:
    """A name for references that no other result of its kind has: `table1`, `digits-table1`."""
    in_a_study = path.parent.name not in ("results", "figures")
    return f"{path.parent.name}-{path.stem}" if in_a_study else path.stem
