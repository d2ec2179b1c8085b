"""A stand-in for CuPy that runs on a CPU and refuses what CuPy would refuse.

It shows that code keeps host and device arrays apart, that a recorded step can be replayed, and
that the kernels index and wait correctly. It shows nothing of the tensor cores or of speed.
"""

from functools import partial
from types import SimpleNamespace

import numpy as np

from . import cuda
from .arrays import asarray, call, empty, ndarray
from .kernels import RawKernel

__all__ = ["RawKernel", "asarray", "cuda", "empty", "linalg", "ndarray"]

linalg = SimpleNamespace(eigh=partial(call, np.linalg.eigh), norm=partial(call, np.linalg.norm))


def __getattr__(name):
    if name.startswith("_"):
        raise AttributeError(name)
    return partial(call, getattr(np, name))
