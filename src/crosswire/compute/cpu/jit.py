"""How the CPU kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_PACKAGE = Path(__file__).parent
# No `nnan` or `ninf`: a diverging loss has to stay visible.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "error_model": "numpy",
    "nogil": True,
    "no_cfunc_wrapper": True,
}


def _cache_folder() -> str:
    """Numba only notices edits to a kernel's own file, so name the folder after all of them."""
    shared = [_PACKAGE.parent / name for name in ("randomness.py", "adam.py", "gelu.py")]
    sources = [*sorted(_PACKAGE.glob("*.py")), *shared]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return str(Path(numba.config.CACHE_DIR or _PACKAGE / "__pycache__") / digest[:16])


_CACHE_FOLDER = _cache_folder()


class _LeanCache(FunctionCache):  # type: ignore[misc]
    """Loads machine code without first importing Numba's compiler, which is half a job's start."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh = partial(rtsys.initialize, context)  # kernels do need the allocator
        try:
            return super().load_overload(signature, context)
        finally:
            del context.refresh


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. Each job is a new process, so it is kept on disk."""
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER
    try:
        dispatcher = numba.njit(**_OPTIONS)(function)
        dispatcher._cache = _LeanCache(function)
        return dispatcher
    finally:
        numba.config.CACHE_DIR = users_folder


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a scalar function into its callers, so that their loops vectorise."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
