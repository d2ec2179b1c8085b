"""The error that users can act on."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class InputError(ValueError):
    """A setting or a file cannot be used. The message names the cause and needs no traceback."""


@contextmanager
def naming(key: str) -> Iterator[None]:
    """Put the setting that is at fault before the message of an InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
