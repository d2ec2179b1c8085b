"""Copy one address to a file, going on from where an earlier copy stopped."""

import logging
import re
from http import HTTPStatus
from pathlib import Path

import requests

from crosswire.progress import Progress

_CHUNK_BYTES = 1 << 16  # a dropped connection loses the chunk that was arriving
_TIMEOUT_SECONDS = 60
_RANGE_REFUSALS = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE,
    HTTPStatus.NOT_IMPLEMENTED,
)
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")

logger = logging.getLogger(__name__)


def copy_url(url: str, part: Path, has_checksum: bool) -> None:
    """Complete `part`, in a folder of its own, or raise and keep what has arrived.

    Unless a checksum will test the whole, pieces are joined only if the server gives them the
    same version.
    """
    version_file = part.with_name(".version")
    # The last byte is fetched again, because a server refuses an empty range.
    start = max(0, bytes_held(part) - 1)
    # Ranges and checksums are of the file as stored, so it must not be compressed on the way.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        if not (response.ok or (start and response.status_code in _RANGE_REFUSALS)):
            raise ConnectionError(f"the server answered {response.status_code} {response.reason}")
        first, size = _extent(response)
        version = _version(response, size)
        if start and (first or response.status_code != HTTPStatus.OK):
            unchanged = has_checksum or (version and version == version_file.read_text("utf-8"))
            if first != start or not unchanged:
                part.unlink()
                return copy_url(url, part, has_checksum)
            logger.info("Resuming %s after %.1f MB", part.name, first / 1e6)
        elif first:
            raise ConnectionError("the server left out the start of the file")
        if not first:
            part.unlink(missing_ok=True)
            version_file.write_text(version, "utf-8")
        with part.open("ab") as file:
            file.truncate(first)
            progress = Progress(f"Downloading {part.name}", size - first)
            for chunk in response.iter_content(_CHUNK_BYTES):
                file.write(chunk)
                if size:
                    progress.advance(len(chunk))
    if bytes_held(part) < size:
        raise ConnectionError(f"the server sent {bytes_held(part):,} of {size:,} bytes")


def bytes_held(part: Path) -> int:
    return part.stat().st_size if part.exists() else 0


def _extent(response: requests.Response) -> tuple[int, int]:
    """Where in the file the response starts, and the file's size, or 0 if that is unknown."""
    if response.headers.get("Content-Encoding", "identity") != "identity":
        return 0, 0  # the server counts compressed bytes, and the file gets unpacked ones
    if match := _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", "")):
        return int(match[1]), int(match[2])
    return 0, int(response.headers.get("Content-Length", 0))


def _version(response: requests.Response, size: int) -> str:
    """Text that changes when the file does; empty if the server offers none."""
    tag = response.headers.get("ETag", "")
    # A weak tag may stay the same while the bytes change.
    mark = ("" if tag.startswith("W/") else tag) or response.headers.get("Last-Modified")
    return f"{mark} {size}" if mark else ""
