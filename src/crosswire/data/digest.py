"""A digest of a source's content, cheap enough to take before every run."""

import hashlib
import json
import os
import stat
import time
from contextlib import suppress
from pathlib import Path

from crosswire.catalogue import Download, Packaged, downloads
from crosswire.data.formats import IDX, NOUNS, SUFFIXES, is_archive, is_hidden
from crosswire.data.sources import walk
from crosswire.errors import InputError
from crosswire.storage import write_text

# A file written this recently could change again within one tick of its file system's clock.
_SETTLE_NS = 2_000_000_000

Index = dict[str, list[str]]  # name -> [size and times, digest]


def source_digest(source: str, kind: str, index: Path) -> str:
    """Digest the names and bytes of the files that a data set of `kind` could use.

    Times, the folder's location and files of other kinds do not count. `index` is a folder in
    which digests are remembered by size and times; deleting it costs only time.
    """
    if remote := downloads(source):
        return _digest(
            [
                (name, origin.checksum or (isinstance(origin, Download) and origin.urls[0]))
                for name, origin in remote.items()
            ]
        )
    path = Path(source).expanduser()
    files = _candidates(path, kind, index)
    store = index / f"{_digest([str(path.resolve()), kind])[:16]}.json"
    known = _load(store)
    settled_before = time.time_ns() - _SETTLE_NS
    digests, kept = [], {}
    for name, file in files:
        try:
            status = os.stat(file)  # noqa: PTH116
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
            entry = known.get(name)
            if entry is None or entry[0] != stamp:
                entry = [stamp, _file_digest(file) if stat.S_ISREG(status.st_mode) else ""]
        except OSError:
            digests.append((name, ""))  # extraction names it as skipped
            continue
        digests.append((name, entry[1]))
        if status.st_ctime_ns < settled_before:
            kept[name] = entry
    if kept != known:
        _store(store, kept)
    return _digest(digests)


def is_verified(origin: Download | Packaged, index: Path, path: Path) -> bool:
    """Whether a downloaded file has the checksum that is expected now. `index` remembers a yes."""
    status = path.stat()
    mark = index / _digest([origin.checksum, status.st_size, status.st_ctime_ns, status.st_ino])
    if origin.checksum and not mark.exists():
        from crosswire.data.download import is_current

        if not is_current(origin, path):
            return False
        _store(mark, {})
    return True


def _candidates(path: Path, kind: str, index: Path) -> list[tuple[str, str]]:
    if not path.exists():
        raise InputError(f"{path} does not exist, and is neither a URL nor a catalogue name")
    if not path.is_dir():
        return [(path.name, str(path))]
    if kind == "table":
        raise InputError(f"{path} is a folder, not a table")
    if index.resolve().is_relative_to(path.resolve()):
        raise InputError(
            f"the study's folder lies inside {path}, so its own results would be read as data; "
            "keep the study beside the source instead"
        )
    suffixes = {"array": IDX, "images": (*SUFFIXES[kind], *IDX)}.get(kind, SUFFIXES[kind])
    files = [
        (name, file)
        for name, file in walk(path)
        if (name.lower().endswith(suffixes) or is_archive(name)) and not is_hidden(name)
    ]
    if not files and kind == "array":
        raise InputError(f"{path} is a folder without idx files; an array's source is one file")
    if not files:
        raise InputError(f"{path} holds no {NOUNS[kind]} (looked for {' '.join(SUFFIXES[kind])})")
    return files


def _file_digest(path: str) -> str:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _load(store: Path) -> Index:
    try:
        index: Index = json.loads(store.read_bytes())
    except (OSError, ValueError):
        return {}
    return index


def _store(store: Path, index: Index) -> None:
    with suppress(OSError):
        write_text(store, json.dumps(index))
