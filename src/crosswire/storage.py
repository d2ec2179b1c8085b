"""Files that appear whole or not at all, and arrays stored with the settings that made them."""

import json
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

FORMAT_VERSION = 2
CHECKPOINT_SECONDS = 30
_HEADER = "header"


def partial_name(path: Path) -> Path:
    """A sibling of `path` that no other writer has, even a second job for the same output."""
    # The suffix is kept because NumPy and Matplotlib choose their format by it.
    return path.with_name(f".{uuid4().hex}.partial{path.suffix}")


def clear_partials(folder: Path) -> None:
    """Delete what killed writers left. A cluster job may outlive its run, so it gets a day."""
    for path in list(folder.rglob(".*.partial*")):
        if path.exists() and path.stat().st_mtime < time.time() - 24 * 3600:
            shutil.rmtree(path) if path.is_dir() else path.unlink()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a sibling path to write, which replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_name(path)
    try:
        yield partial
        with partial.open("rb+") as handle:
            os.fsync(handle.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def save(
    path: Path, kind: str, arrays: Mapping[str, NDArray[Any]], settings: Mapping[str, Any]
) -> None:
    """Write a .npz without pickle. `kind` says what it holds; `settings` must fit JSON."""
    header = json.dumps({"format": FORMAT_VERSION, "kind": kind, "settings": settings})
    with atomic(path) as partial, partial.open("wb") as handle:
        np.savez(handle, allow_pickle=False, **{_HEADER: np.array(header), **arrays})


def load(path: Path, kind: str) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """Read the arrays and settings that `save` wrote."""
    with np.load(path, allow_pickle=False) as archive:
        arrays = dict(archive)
    header = json.loads(str(arrays.pop(_HEADER, "{}")))
    if header.get("kind") != kind:
        raise ValueError(f"{path} is not a crosswire {kind}")
    if header["format"] > FORMAT_VERSION:
        raise ValueError(f"{path} was written by a newer crosswire; upgrade to open it")
    return arrays, header["settings"]
