"""WAV files whose headers do not tell the truth, shown to the decoder under one that does.

A recorder that loses power leaves the sizes at zero or out of date, and past 4 GiB they do not fit.
"""

import io
import logging
import os
import re
import struct
from typing import IO, Any, Literal, cast

from crosswire.data.naming import name_of
from crosswire.data.sources import Unusable

logger = logging.getLogger(__name__)

Order = Literal["little", "big"]

WAV_MARKS = (b"RIFF", b"RIFX", b"RF64", b"BW64")
_WRAP = 1 << 32
_SLACK = 4096  # stray bytes that editors leave at the end; too few to matter if they are sound
_CHUNK_NAME = re.compile(rb"\w[\w -]{3}")
_TAGS = (b"ID3", b"APETAGEX", b"LYRICSBEGIN")


def mended_wav(file: IO[bytes], origin: int) -> IO[bytes]:
    """The WAV that starts at `origin`: `file` itself, or a view of it with the true sizes."""
    end = file.seek(0, os.SEEK_END)
    mark = _read(file, origin, 4)
    order: Order = "big" if mark == b"RIFX" else "little"
    outer_end = origin + 8 + int.from_bytes(file.read(4), order)
    chunks = _chunks_to_data(file, origin + 12, order)
    if not {b"fmt ", b"data"} <= chunks.keys():
        return file  # the decoder says what is wrong, or finds a way past a faulty chunk
    start, stated = chunks[b"data"]
    if b"ds64" in chunks:
        stated = int.from_bytes(_read(file, chunks[b"ds64"][0] + 8, 8), "little")
    size = _true_size(file, start, stated, outer_end, order)
    if size > stated:
        logger.debug(
            "%s: using %d bytes of sound, though its header states %d.", name_of(file), size, stated
        )
    elif not origin and mark != b"BW64":
        return file
    form = _read(file, *chunks[b"fmt "])
    view = _Spliced(_header(form, size, order), file, start, min(size, end - start))
    return cast(IO[bytes], view)


def require_whole_aiff(file: IO[bytes]) -> None:
    """Refuse an AIFF whose sizes have the same fault, since the decoder would stop early."""
    stated_end = 8 + int.from_bytes(_read(file, 4, 4), "big")
    if not _holds_no_sound(file, stated_end, stated_end, "big"):
        raise Unusable("is longer than its header states: it is unfinished, or past 4 GiB")


def _read(file: IO[bytes], start: int, count: int) -> bytes:
    file.seek(start)
    return file.read(count)


def _chunks_to_data(file: IO[bytes], place: int, order: Order) -> dict[bytes, tuple[int, int]]:
    """The start and stated size of each chunk's content, up to that of the samples."""
    chunks: dict[bytes, tuple[int, int]] = {}
    while b"data" not in chunks and len(head := _read(file, place, 8)) == 8 and any(head):
        size = int.from_bytes(head[4:], order)
        chunks[head[:4]] = (place + 8, size)
        place += 8 + size + size % 2
    return chunks


def _true_size(file: IO[bytes], start: int, stated: int, outer_end: int, order: Order) -> int:
    end = file.seek(0, os.SEEK_END)
    if start + stated >= end:
        return stated
    # Past 4 GiB many writers keep the size's low 32 bits.
    for size in range(stated, end - start + 1, _WRAP):
        if _holds_no_sound(file, start + size, outer_end, order):
            return size
    if stated and outer_end == end:
        raise Unusable("has sizes in its header that contradict each other")
    return end - start


def _holds_no_sound(file: IO[bytes], place: int, outer_end: int, order: Order) -> bool:
    """Whether there are only chunks, tags and padding from `place` on."""
    end = file.seek(0, os.SEEK_END)
    while end - place > _SLACK:
        head = _read(file, place, 12)
        if not head[0] and any(head[1:5]):  # the byte that pads a chunk to an even size
            place, head = place + 1, _read(file, place + 1, 12)
        if head.startswith(WAV_MARKS) and head.endswith(b"WAVE"):
            raise Unusable("holds several WAV files joined end to end; split them to use them")
        if head.startswith(_TAGS):
            return True
        if not _CHUNK_NAME.match(head):
            file.seek(place)
            return not any(block.strip(b"\0") for block in iter(lambda: file.read(1 << 20), b""))
        place += 8 + int.from_bytes(head[4:8], order)
    return place <= end or abs(place - outer_end) <= 1  # a file may be cut within its last chunk


def _header(form: bytes, size: int, order: Order) -> bytes:
    """All that comes before the samples. RF64 is the WAV whose sizes have 64 bits."""

    def opening(name: bytes, length: int) -> bytes:
        return name + min(length, _WRAP - 1).to_bytes(4, order)

    chunks = opening(b"fmt ", len(form)) + form + bytes(len(form) % 2) + opening(b"data", size)
    total = 4 + len(chunks) + size
    if total < _WRAP - 1:
        return opening(b"RIFX" if order == "big" else b"RIFF", total) + b"WAVE" + chunks
    if order == "big":
        raise Unusable("is a big-endian WAV past 4 GiB")
    sizes = opening(b"ds64", 28) + struct.pack("<QQQI", total + 36, size, 0, 0)
    return opening(b"RF64", total) + b"WAVE" + sizes + chunks


class _Spliced(io.RawIOBase):
    """`header`, and then `size` bytes of `file` from `start` on, as one file."""

    def __init__(self, header: bytes, file: IO[bytes], start: int, size: int) -> None:
        self._header, self._file, self._start = header, file, start
        self._place, self._end = 0, len(header) + size

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._place = max(0, offset + (0, self._place, self._end)[whence])
        return self._place

    def readinto(self, buffer: Any) -> int:
        count = max(0, min(len(buffer), self._end - self._place))
        content = self._header[self._place : self._place + count]
        if rest := count - len(content):
            passed = self._place + len(content) - len(self._header)
            content += _read(self._file, self._start + passed, rest)
        buffer[: len(content)] = content
        self._place += len(content)
        return len(content)
