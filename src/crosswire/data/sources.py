"""The files in folders and archives. Archives are read in place: no member's path is written to."""

import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from crosswire.data.formats import SUFFIXES, is_archive, is_hidden
from crosswire.data.scratch import spool
from crosswire.errors import InputError

# zipfile raises RuntimeError for a password and for a compression method that it lacks.
READ_ERRORS = (
    *(OSError, EOFError, RuntimeError),
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
)
_DEFLATE64 = 9


class Unusable(InputError):
    """One file gives no data. The message is the reason; details follow a colon."""


class Member(NamedTuple):
    """A file of a source. An archive's member can be opened only until the scan moves on."""

    name: str
    open: Callable[[], IO[bytes]]
    archived: bool = False

    def detach(self) -> IO[bytes]:
        """An open, seekable file that outlives the scan. A large member goes through the disk."""
        if self.archived:
            file = spool(self._blocks())
            getattr(file, "raw", file).name = self.name  # type: ignore[misc]  # for the log
            return file
        with reading(self.name):
            return self.open()

    def _blocks(self) -> Iterator[bytes]:
        # Only reading happens in here, so a failure to write the copy is not blamed on the source.
        with reading(self.name), self.open() as stream:
            yield from iter(partial(stream.read, 1 << 20), b"")


def walk(folder: Path) -> Iterator[tuple[str, str]]:
    """The relative name and path of every file below `folder`, in a fixed order.

    Links are followed, to each folder once. A folder that is hidden or cannot be listed is
    yielded like a file, so that it can be named as skipped.
    """
    seen = {os.path.realpath(folder)}
    pending = [("", str(folder))]
    while pending:
        prefix, path = pending.pop()
        try:
            with os.scandir(path) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            if not prefix:
                raise InputError(f"{folder} cannot be listed: {error.strerror}") from error
            yield prefix, path
            continue
        for entry in entries:
            # Unlike entry.is_dir, isdir takes a link that points at itself calmly.
            is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112
            if not is_folder or is_hidden(entry.name):
                yield prefix + entry.name, entry.path
            elif (real := os.path.realpath(entry)) not in seen:
                seen.add(real)
                pending.append((f"{prefix}{entry.name}/", entry.path))


def scan(paths: Sequence[Path]) -> Iterator[Member]:
    """Every file in `paths`, which are folders, archives or plain files, in stored order."""
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if path.is_dir():
            yield from _scan_folder(path)
        elif _holds_members(path):
            yield from _scan_archive(path, f"{path.name}/" if len(paths) > 1 else "")
        else:
            yield Member(path.name, partial(_open_file, str(path)))


def members(
    paths: Sequence[Path], wanted: Callable[[str], bool]
) -> Iterator[tuple[str, IO[bytes]]]:
    """The name and open file of each visible member that is `wanted`, in stored order."""
    for member in scan(paths):
        if wanted(member.name) and not is_hidden(member.name):
            with member.detach() as file:
                yield member.name, file


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Turn a failure to read a file or archive into a refusal that names it."""
    try:
        yield
    except READ_ERRORS as error:
        raise InputError(f"{name} is damaged, incomplete or unreadable: {error}") from error


def _holds_members(path: Path) -> bool:
    if is_archive(path.name):
        return True
    # A URL often ends without a suffix.
    known = any(path.name.lower().endswith(suffixes) for suffixes in SUFFIXES.values())
    with reading(path):
        return not known and (tarfile.is_tarfile(path) or zipfile.is_zipfile(path))


def _open_file(path: str) -> IO[bytes]:
    # Opening a pipe would wait for ever. Path objects would take longer than a small file does.
    if not os.path.isfile(path):  # noqa: PTH113
        raise OSError("not a regular file, or a broken link")
    return open(path, "rb")  # noqa: PTH123


def _fail(error: OSError) -> IO[bytes]:
    raise error


def _scan_folder(folder: Path) -> Iterator[Member]:
    for name, path in walk(folder):
        if is_archive(name) and not is_hidden(name) and Path(path).is_file():
            try:
                yield from _scan_archive(Path(path), f"{name}/")
            except InputError as error:
                yield Member(
                    name, partial(_fail, OSError(f"damaged archive ({error.__cause__ or error})"))
                )
        else:
            yield Member(name, partial(_open_file, path))


def _scan_archive(path: Path, prefix: str) -> Iterator[Member]:
    with reading(path):
        yield from (_scan_tar if tarfile.is_tarfile(path) else _scan_zip)(path, prefix)


def _scan_zip(path: Path, prefix: str) -> Iterator[Member]:
    with zipfile.ZipFile(path) as archive:
        for info in archive.infolist():
            if info.compress_type == _DEFLATE64:
                raise InputError(
                    f"{path} is compressed by Deflate64, as Windows does with large folders, which "
                    "cannot be read here. Unpack it, and name the folder as the source"
                )
            if not info.is_dir():
                name = info.filename.replace("\\", "/")
                yield Member(prefix + name, partial(archive.open, info), archived=True)


def _scan_tar(path: Path, prefix: str) -> Iterator[Member]:
    with tarfile.open(path) as archive:

        def open_member(info: tarfile.TarInfo) -> IO[bytes]:
            return (info.isfile() and archive.extractfile(info)) or _fail(
                OSError("not a regular file")
            )

        for info in archive:
            if not info.isdir():
                name = info.name.removeprefix("./")
                yield Member(prefix + name, partial(open_member, info), archived=True)
        # tarfile stops silently at a cut or garbled header. A whole archive ends in zero blocks.
        stream = archive.fileobj
        assert stream is not None
        whole = stream.tell() == archive.offset + tarfile.BLOCKSIZE
        if not whole or any(any(block) for block in iter(lambda: stream.read(1 << 16), b"")):
            raise tarfile.ReadError("it does not end as a tar archive should")
