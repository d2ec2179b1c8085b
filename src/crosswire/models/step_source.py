"""Tells whether some functions have been edited."""

import hashlib
import inspect
import re
from collections.abc import Callable
from functools import cache
from typing import Any

_REMARKS = re.compile(r'""".*?"""|#[^\n]*', re.DOTALL)


@cache
def source_digest(functions: tuple[Callable[..., Any], ...]) -> str:
    """A hash of their text, without comments and docstrings."""
    try:
        text = _REMARKS.sub("", "".join(map(inspect.getsource, functions)))
    except OSError:  # one was replaced at a prompt
        return ""
    lines = filter(None, map(str.rstrip, text.splitlines()))
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:12]
