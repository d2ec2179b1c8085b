"""Fingerprints of the code that a job runs, which ignore comments, docstrings and layout.

Snakemake does not look into the modules that a script imports, and takes a reinstall for an edit.
"""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

PACKAGE = Path(__file__).parents[1]
# These start jobs and report on them, and cannot change a result.
_BYSTANDERS = ("crosswire.pipeline.job", "crosswire.progress")
_ASSET_SUFFIXES = (".cu", ".cuh", ".html", ".jinja", ".j2", ".css", ".tex", ".mplstyle")


class _Module(NamedTuple):
    fingerprint: str
    imports: frozenset[str]


def digest(value: Any) -> str:
    """A short hash of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def fingerprint(path: Path) -> str:
    if path.suffix == ".py":
        return _read(path).fingerprint
    return digest(path.read_bytes().hex())


@cache
def code_of(script: Path) -> dict[str, str]:
    """The fingerprint of each file of the package that `script` can reach, by relative path."""
    modules: set[Path] = set()
    waiting = [script]
    while waiting:
        found = {path for name in _read(waiting.pop()).imports for path in _files_of(name)}
        waiting += found - modules
        modules |= found
    assets = {asset for module in modules for asset in _assets(module.parent)}
    files = sorted(modules | assets)
    return {path.relative_to(PACKAGE).as_posix(): fingerprint(path) for path in files}


@cache
def _files_of(name: str) -> list[Path]:
    """The file of a module or package; none for a name within a module."""
    base = PACKAGE.parent.joinpath(*name.split("."))
    candidates = [base.with_suffix(".py"), base / "__init__.py"]
    return [] if name in _BYSTANDERS else [path for path in candidates if path.is_file()]


@cache
def _assets(folder: Path) -> list[Path]:
    """The kernels, styles and templates that the modules in `folder` may read."""
    files = [*folder.glob("[!.]*"), *folder.glob("templates/[!.]*")]
    return [path for path in files if path.suffix in _ASSET_SUFFIXES]


@cache
def _read(path: Path) -> _Module:
    tokens: list[str] = []
    imports: set[str] = set()

    # Not ast.dump, whose text changes with Python's version as empty fields come and go.
    def visit(node: Any) -> None:
        if isinstance(node, list):
            for item in node:
                visit(item)
        elif not isinstance(node, ast.AST):
            tokens.append(repr(node))
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            if isinstance(node, ast.Import):
                imports.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                imports.add(node.module)
                imports.update(f"{node.module}.{alias.name}" for alias in node.names)
            tokens.append(type(node).__name__)
            for field in node._fields:
                value = getattr(node, field, None)
                if value is not None and value != []:
                    tokens.append(field)
                    visit(value)
            tokens.append(")")

    visit(ast.parse(path.read_bytes(), filename=path))
    ours = frozenset(name for name in imports if name.startswith("crosswire."))
    return _Module(digest(tokens), ours)
