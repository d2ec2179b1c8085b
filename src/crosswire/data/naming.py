"""What a decoder's lines in the log call an open file."""

from typing import IO


def name_of(file: IO[bytes]) -> str:
    """Its path, or its name in an archive."""
    name = getattr(file, "name", None)
    return name if isinstance(name, str) else "(unnamed)"
