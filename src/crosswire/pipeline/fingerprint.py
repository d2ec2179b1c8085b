"""A fingerprint of the code that can change what a script computes.

Snakemake does not look into the modules that a script imports, and takes a reinstall for an edit.
This follows names from the script instead. A function, class or constant counts if code that counts
names it, and so does a method or a setting. Comments, annotations and messages never do.
"""

import ast
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

PACKAGE = Path(__file__).parents[1]
# Left out: what starts, checks or reports on a job, and the catalogue, for which digests stand.
_FOLLOWED = re.compile(r"crosswire\.(?!pipeline\.job|compute\.agreement|progress|catalogue)")
_TAKES_WORDS = re.compile(r"Progress|Unusable|\w*Error")
_PLAIN_BASES = {"ABC", "NamedTuple", "BaseModel"}  # any other library's may call any method


class Code(NamedTuple):
    digest: str
    parts: set[tuple[Path, str]]  # a file, and a definition in it such as `Stack.encode`
    files: dict[str, str]  # the digest of each file of the package among them


def digest(value: Any) -> str:
    """A short hash of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


@cache
def digest_of(path: Path) -> str:
    """Of a file's bytes, as this process first saw them."""
    return hashlib.sha256(path.read_bytes()).hexdigest()[:12]


@cache
def code_of(script: Path, *chosen: str) -> Code:
    """`chosen` are the dotted names of what the script reaches only by a setting."""
    reached: dict[tuple[Path, str], list[str]] = {}
    words: set[str] = set()  # attributes and texts, either of which may name a member
    waiting, members = [(script, ""), *map(_resolve, chosen)], set()
    while waiting:
        if (place := waiting.pop()) not in reached:
            part = _part(*place)
            reached[place] = part.tokens
            words |= part.words
            waiting += part.names
            members |= part.members
        if not waiting:
            waiting = [member for member in members if member[1].rpartition(".")[2] in words]
            members.difference_update(waiting)
    code = {place: tokens for place, tokens in reached.items() if tokens}
    for asset in _assets({path.parent for path, _ in code}, words):
        code[asset, ""] = re.sub(r"//.*", "", asset.read_text(encoding="utf-8")).split()
    paths = sorted({path for path, _ in code} - {script})
    files = {str(path.relative_to(PACKAGE)): digest_of(path) for path in paths}
    named = sorted([name, *tokens] for (_, name), tokens in code.items())
    return Code(digest(named), set(code), files)


class _Part(NamedTuple):
    tokens: list[str]
    words: set[str]
    names: list[tuple[Path, str]]  # the parts that count if this one does
    members: set[tuple[Path, str]]  # those that count if their name is also among the words


@cache
def _part(path: Path, name: str) -> _Part:
    definitions = _definitions(path)
    tokens = [
        token
        for item in definitions.get(name, [])
        for token in ([item] if isinstance(item, str) else _tokens(item))
    ]
    distinct = set(tokens)
    names = [(path, each) for each in definitions if f"${each}" in distinct]
    names += [_resolve(token[1:]) for token in distinct if token[0] == "<"]
    # A class may be used through any of its members, and a module ("*") likewise.
    owner = name.strip("*") if name == "*" or "ClassDef" in tokens[:1] else None
    members = {(path, each) for each in definitions if each.rpartition(".")[0] == owner}
    words = {token[1:] for token in distinct if token[0] in ".'"}
    return _Part(tokens, words, [*names, (path, "")], members)


def _assets(folders: set[Path], words: set[str]) -> Iterator[Path]:
    """The kernels and templates that the code names, and the kernels' headers."""
    for folder in folders:
        files = [*folder.glob("*.cu*"), *folder.glob("templates/*")]
        yield from (file for file in files if file.name in words or file.suffix == ".cuh")


@cache
def _resolve(name: str) -> tuple[Path, str]:
    """Where the module or definition with this dotted name is."""
    for module, member in [(name, "*"), name.rsplit(".", 1)]:
        base = PACKAGE.parent.joinpath(*module.split("."))
        for path in (base.with_suffix(".py"), base / "__init__.py"):
            if path.is_file():
                return path, member
    raise ImportError(name)


@cache
def _definitions(path: Path) -> dict[str, list[Any]]:
    """Each name's imports, as tokens, and its statements. "" has what runs for its effect."""
    tree = ast.parse(path.read_bytes(), filename=path)
    parts: dict[str, list[Any]] = defaultdict(list)
    for node in _statements(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                name = ".".join(filter(None, [getattr(node, "module", None), alias.name]))
                token = ("<" if _FOLLOWED.match(name) else "=") + name
                bound = alias.asname or alias.name.split(".")[0]
                parts[bound] = sorted({*parts[bound], token})
    for node in tree.body:
        name = _bound(node)
        if isinstance(node, ast.ClassDef) and not _is_called_back(node, parts):
            for member in list(node.body):
                # The fields of a tuple count by their place; those of the settings only by name.
                apart = isinstance(member, ast.FunctionDef) or path.parent.name == "settings"
                if apart and not (inner := _bound(member) or "__").startswith("__"):
                    parts[f"{name}.{inner}"].append(member)
                    node.body.remove(member)
        elif isinstance(node, ast.Assign) and name not in _uses():
            name = ""  # nothing uses its name, so it can only be there for its effect
        parts[name].append(node)
    return dict(parts)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Like ast.walk without the expressions, which are most of a tree."""
    for field in ("body", "orelse", "handlers", "finalbody", "cases"):
        for child in getattr(node, field, ()):
            yield child
            yield from _statements(child)


def _bound(node: ast.stmt) -> str:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return ""


def _is_called_back(node: ast.ClassDef, parts: dict[str, list[Any]]) -> bool:
    bases = {ast.unparse(base).split(".")[0] for base in node.bases} - _PLAIN_BASES
    return any(str(parts.get(base, ["="])[0]).startswith("=") for base in bases)


@cache
def _uses() -> set[str]:
    """Every word in the package, but for those that a line begins by assigning to."""
    # A wheel has the workflow inside the package, and must give the same keys as a checkout.
    paths = set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("bundle/**/*.py"))
    text = "".join(path.read_text(encoding="utf-8") for path in paths)
    return set(re.findall(r"\w+", " ".join(set(re.sub(r"\n\w+ =", " ", text).split()))))


def _takes_words(function: ast.expr) -> bool:
    match function:
        case ast.Name():
            return bool(_TAKES_WORDS.fullmatch(function.id))
        case ast.Attribute(value=ast.Name(id="logger")) | ast.Attribute(attr="memory_advice"):
            return True
    return False


def _tokens(node: Any) -> list[str]:
    """A token starts with $ for a name, . for an attribute, ' for a text and < for our imports.

    Not ast.dump, whose text changes with Python's version as empty fields come and go.
    """
    match node:
        case ast.Name():
            return [f"${node.id}"]
        case ast.Attribute():
            return [*_tokens(node.value), f".{node.attr}"]
        case ast.Constant(value=str(text)):
            return [f"'{text}"]
        case list():
            return [token for item in node for token in _tokens(item)]
        case ast.Expr(value=ast.Constant()) | ast.Import() | ast.ImportFrom():
            return []
        case ast.Raise(exc=ast.Call(func=func)):
            return ["Raise", *_tokens(func)]
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id="logger")))):
            return []
        case ast.Call(func=func) if _takes_words(func):
            return _tokens(func)
        case ast.AST():
            tokens = [type(node).__name__]
            for field, value in ast.iter_fields(node):
                if value is not None and value != [] and field not in ("annotation", "returns"):
                    tokens += [field, *_tokens(value)]
            return [*tokens, ")"]
    return [f"={node!r}"]
