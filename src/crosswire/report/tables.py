"""One table as CSV for programs, and as Markdown, LaTeX and a part of the page for readers."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from tabulate import LATEX_ESCAPE_RULES, tabulate

from crosswire import tidy
from crosswire.report.captions import Caption, label, write_for_page
from crosswire.storage import write_text

_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")
_NUMBERS = re.compile(r"([-+<\d.,% ]|to|no interval|below|at least|at most)*")
# What tabulate leaves as it is. A bracket or a star would extend the `\\` before it.
_MORE_LATEX = {character: "{" + character + "}" for character in "[]*"} | {
    "|": r"\textbar{}",
    "→": r"$\rightarrow$",
    "±": r"$\pm$",
}


class Column(NamedTuple):
    name: str
    cells: list[str]
    is_numeric: bool


def read_table(path: Path, numbers: Sequence[str] = ()) -> pd.DataFrame:
    """Read a CSV with `numbers` as its only numeric columns: a name like `NA` stays a name."""
    frame = pd.DataFrame(tidy.read_csv(path) or pd.read_csv(path))  # no rows, but its columns
    return frame.assign(**{column: pd.to_numeric(frame[column]) for column in numbers})


def write_rows(path: Path, frame: pd.DataFrame) -> None:
    tidy.write_csv(path, list(frame.columns), frame.to_dict("records"))


def write_table(
    path: Path, frame: pd.DataFrame, caption: Caption, shown: pd.DataFrame | None = None
) -> None:
    """Write `frame` to `path` (a .csv), and `shown`, or else `frame`, for readers beside it.

    Every cell is plain text. The index is not written.
    """
    write_rows(path, frame)
    shown = frame if shown is None else shown
    write_text(path.with_suffix(".md"), markdown(shown, caption))
    write_text(path.with_suffix(".tex"), latex(shown, caption, label(path)))
    write_for_page(path, caption, columns=_columns(shown))


def markdown(frame: pd.DataFrame, caption: Caption) -> str:
    """A heading, a pipe table that lines up in a terminal too, and a paragraph for each note."""
    columns = [
        Column(_escape_markdown(name), list(map(_escape_markdown, cells)), is_numeric)
        for name, cells, is_numeric in _columns(frame)
    ]
    notes = map(_escape_markdown, [*caption.findings, *caption.key])
    blocks = [f"### {_escape_markdown(caption.heading)}", _laid_out(columns, "pipe"), *notes]
    return "\n\n".join(filter(None, blocks)) + "\n"


def latex(frame: pd.DataFrame, caption: Caption, name: str) -> str:
    """A `table` float for `\\input`; a table wider than the text is scaled down to fit."""
    tabular = _laid_out(_columns(frame), "latex_booktabs").translate(str.maketrans(_MORE_LATEX))
    fitted = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%" + f"\n{tabular}}}"
    notes = map(_escape_latex, [*caption.findings, *caption.key])
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}",
        rf"\caption{{{_escape_latex(caption.title)}}}\label{{tab:{name}}}",
        *([fitted] if tabular else []),
        *(rf"\par\smallskip{{\footnotesize {note}\par}}" for note in notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def evenly(values: Iterable[float], sign: str = "") -> list[str]:
    """With equal decimals, enough for four digits of the largest. NaN gives nothing."""
    values = list(values)
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    decimals = max(0, 3 - math.floor(math.log10(largest))) if largest else 0
    return ["" if pd.isna(value) else f"{value:{sign}z,.{decimals}f}" for value in values]


def _columns(frame: pd.DataFrame) -> list[Column]:
    """A table without rows has no columns."""
    columns = []
    for name, values in frame.items() if len(frame) else ():
        texts = evenly(values) if values.dtype.kind == "f" else values.fillna("").astype(str)
        cells = list(map(_one_line, texts))
        columns.append(Column(_one_line(str(name)), cells, all(map(_NUMBERS.fullmatch, cells))))
    return columns


def _laid_out(columns: Sequence[Column], form: str) -> str:
    if not columns:
        return ""
    names, cells, numeric = zip(*columns, strict=True)
    alignment = ["right" if is_numeric else "left" for is_numeric in numeric]
    rows = zip(*cells, strict=True)
    return str(tabulate(rows, names, form, colalign=alignment, disable_numparse=True))


def _one_line(text: str) -> str:
    return " ".join(tidy.printable(text).split())


def _escape_markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _one_line(text))


def _escape_latex(text: str) -> str:
    return _one_line(text).translate(str.maketrans(LATEX_ESCAPE_RULES | _MORE_LATEX))
