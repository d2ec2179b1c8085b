"""The user's own Python file: its text, its class, and its mistakes by line."""

import ast
import os
import runpy
import sys
import tokenize
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from crosswire.errors import InputError


def file_and_class(module: str) -> tuple[Path, str]:
    file, _, name = module.rpartition(":")
    return Path(file).expanduser(), name


def texts(module: str | None) -> dict[str, str]:
    """The text of the file of `model.py:Net`, and of the files that it imports from its folder."""
    if not module:
        return {}
    main = file_and_class(module)[0].absolute()
    found: dict[str, str] = {}
    waiting = [main]
    while waiting:
        path = waiting.pop()
        if (name := os.path.relpath(path, main.parent)) not in found:
            try:
                with tokenize.open(path) as file:
                    found[name] = file.read()
                tree = ast.parse(found[name], path.name)
            except (OSError, SyntaxError, ValueError) as error:
                raise InputError(f"module: cannot read {path}: {error}") from None
            waiting += _imported(tree, path, main.parent)
    return found


def _imported(tree: ast.AST, path: Path, folder: Path) -> Iterator[Path]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for alias in node.names:
                place = path.parents[level - 1] if level else folder
                for part in filter(None, f"{package}.{alias.name}".split(".")):
                    place /= part
                    files = (place.with_suffix(".py"), place / "__init__.py")
                    yield from filter(Path.is_file, files)


def load_class(module: str) -> Any:
    path, name = file_and_class(module)
    if (folder := str(path.parent.absolute())) not in sys.path:
        sys.path.insert(0, folder)
    with blamed(module):
        defined = runpy.run_path(str(path.absolute()), run_name="crosswire_user_module")
    if name not in defined:
        raise InputError(f"module: {path} defines no {name}")
    return defined[name]


@contextmanager
def blamed(module: str) -> Iterator[None]:
    """Report an exception in one message, with the lines of the user's files that led to it."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        folder = file_and_class(module)[0].parent.absolute()
        own = {str(folder / name): name for name in texts(module)}
        places = [
            f"{own[frame.filename]}, line {frame.lineno}, in {frame.name}: `{frame.line}`"
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename in own
        ]
        where = "; ".join(places) or module
        raise InputError(f"{where}: {type(error).__name__}: {error}") from error
