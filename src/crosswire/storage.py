"""Files that appear whole or not at all, and arrays stored with the settings that made them."""

import json
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from filelock import BaseFileLock

FORMAT_VERSION = 2
CHECKPOINT_SECONDS = 30
_HEADER = "header"


def clear_partials(folder: Path) -> None:
    """Delete what killed writers left. A cluster job may outlive its run, so it gets a day."""
    for path in list(folder.rglob(".*.partial*")):
        if path.exists() and path.stat().st_mtime < time.time() - 24 * 3600:
            _remove(path)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a sibling path to make a file or folder at. It is published if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # No other writer has this name, even a second job for the same output. The suffix is kept
    # because NumPy and Matplotlib choose their format by it.
    partial = path.with_name(f".{uuid4().hex}.partial{path.suffix}")
    try:
        yield partial
        publish(partial, path)
    finally:
        _remove(partial)


def publish(finished: Path, path: Path) -> None:
    """Move a file, or the files of a folder, to `path` once they are safely on the disk."""
    if finished.is_dir():
        # File by file, since a second job for this output may have filled it already.
        path.mkdir(exist_ok=True)
        for file in list(finished.iterdir()):
            publish(file, path / file.name)
    else:
        with finished.open("rb+") as handle:
            os.fsync(handle.fileno())
        finished.replace(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def file_lock(path: Path, wait_seconds: float = -1) -> "BaseFileLock":
    """A lock that the kernel frees however its holder ends. By default it waits for ever."""
    from filelock import FileLock  # slow to load, and short jobs need none

    return FileLock(path, wait_seconds, fallback_to_soft=False)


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
