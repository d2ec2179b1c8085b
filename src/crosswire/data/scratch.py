"""Writing to the disk on the way to a result, and saying where if it is full."""

import io
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from crosswire.errors import NO_ROOM

_MEMORY_BYTES = 32 << 20


@contextmanager
def writing_in(folder: Path | str) -> Iterator[None]:
    """Name `folder` if room runs out, since a failed write names no file."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM and error.filename is None:
            error.filename = str(folder)
        raise


def spool(blocks: Iterable[bytes]) -> IO[bytes]:
    """`blocks` as an open, seekable file: in memory, or in the temporary folder if it is large.

    A SpooledTemporaryFile would also go to the disk when a decoder asks for its descriptor, and
    a full disk would then look like a damaged picture.
    """
    blocks, memory = iter(blocks), io.BytesIO()
    for block in blocks:
        memory.write(block)
        if memory.tell() > _MEMORY_BYTES:
            break
    else:
        memory.seek(0)
        return memory
    with writing_in(tempfile.gettempdir()), ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())
        file.write(memory.getvalue())
        file.writelines(blocks)
        file.seek(0)
        on_failure.pop_all()
    return file
