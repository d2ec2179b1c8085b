"""One table as CSV for programs, and as Markdown and LaTeX for readers."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from crosswire import tidy
from crosswire.storage import write_text

_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")
_NUMBER = re.compile(r"[-+<\[]?\s?[-+]?[\d.]+.{0,24}|")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*"}  # they would extend a `\\`
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "→": r"$\rightarrow$",
        "±": r"$\pm$",
    }
)


def read_table(path: Path, numbers: Sequence[str] = ()) -> pd.DataFrame:
    """Read a CSV with `numbers` as its only numeric columns: a name like `NA` stays a name."""
    frame = pd.DataFrame(tidy.read_csv(path))
    return frame.assign(**{column: pd.to_numeric(frame[column]) for column in numbers})


def write_rows(path: Path, frame: pd.DataFrame) -> None:
    tidy.write_csv(path, list(frame.columns), frame.to_dict("records"))


def write_table(
    path: Path,
    frame: pd.DataFrame,
    title: str,
    notes: Sequence[str] = (),
    shown: pd.DataFrame | None = None,
) -> None:
    """Write `frame` to `path` (a .csv), and `shown`, or else `frame`, to .md and .tex beside it.

    Every cell, title and note is plain text. The index is not written.
    """
    write_rows(path, frame)
    shown = frame if shown is None else shown
    write_text(path.with_suffix(".md"), markdown(shown, title, notes))
    write_text(path.with_suffix(".tex"), latex(shown, title, notes))


def markdown(frame: pd.DataFrame, title: str, notes: Sequence[str] = ()) -> str:
    """A heading, a pipe table that lines up in a terminal too, and a paragraph for each note."""
    columns = []
    for texts in _columns(frame):
        name, *cells = map(_escape_markdown, texts)
        width = max(3, len(name), *map(len, cells))
        if _is_numeric(texts):
            columns.append([text.rjust(width) for text in (name, "-" * (width - 1) + ":", *cells)])
        else:
            columns.append([text.ljust(width) for text in (name, "-" * width, *cells)])
    table = "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))
    blocks = [f"### {_escape_markdown(title)}", table, *map(_escape_markdown, notes)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def latex(frame: pd.DataFrame, title: str, notes: Sequence[str] = ()) -> str:
    """A `table` float for `\\input`; a table wider than the text is scaled down to fit."""
    columns = _columns(frame)
    rows = [" & ".join(map(_escape_latex, row)) + r" \\" for row in zip(*columns, strict=True)]
    alignment = "".join("r" if _is_numeric(texts) else "l" for texts in columns)
    tabular = [
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *rows[:1],
        r"\midrule",
        *rows[1:],
        r"\bottomrule",
        r"\end{tabular}}",
    ]
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}",
        rf"\caption{{{_escape_latex(title)}}}",
        *(tabular if rows else []),
        *(rf"\par\smallskip{{\footnotesize {_escape_latex(note)}\par}}" for note in notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def number(value: float, signed: bool = False) -> str:
    """Four significant digits, without an exponent for large values; nothing for NaN."""
    if pd.isna(value):
        return ""
    sign = "+" if signed and value else ""
    return f"{value:{sign}.0f}" if abs(value) >= 1000 else f"{value:{sign}.4g}"


def _columns(frame: pd.DataFrame) -> list[list[str]]:
    """Each column as text, with its name first. A table without rows has no columns."""
    if frame.empty:
        return []
    return [[str(name), *map(_show, column)] for name, column in frame.items()]


def _show(value: object) -> str:
    if isinstance(value, float):
        return number(value)
    return "" if value is None else str(value)


def _is_numeric(texts: Sequence[str]) -> bool:
    return all(_NUMBER.fullmatch(text) for text in texts[1:])


def _one_line(text: str) -> str:
    return " ".join(tidy.printable(text).split())


def _escape_markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _one_line(text))


def _escape_latex(text: str) -> str:
    return _one_line(text).translate(_LATEX)
