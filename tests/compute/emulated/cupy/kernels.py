"""Compiles a CUDA kernel for the CPU, with emulator.hpp."""

import ctypes
import hashlib
import os
import re
import subprocess
from functools import partial
from pathlib import Path

import numpy as np

from . import cuda
from .arrays import ndarray

FLAGS = "-std=c++17 -shared -fPIC -fno-gnu-unique -Wl,-Bsymbolic -w -xc++ -"


class RawKernel:
    folder = os.environ.get("CUPY_CACHE_DIR")

    def __init__(self, source, name):
        waiting = re.search(r"#define BLOCKS (\d+)", source)
        self.together = int(waiting[1]) if waiting else 1
        source = source.replace("extern __shared__ float4 shared[]", "auto shared = block->shared")
        source += f'extern "C" void run(unsigned long long* w, unsigned* g){{launch({name},w,g);}}'
        library = Path(self.folder, hashlib.sha256(source.encode()).hexdigest())
        if not library.exists():
            header, own = Path(__file__).with_name("emulator.hpp"), f"{library}.{os.getpid()}"
            command = ["g++", *FLAGS.split(), "-include", header, "-o", own]
            subprocess.run(command, input=source, text=True, check=True)
            Path(own).replace(library)
        self.library = ctypes.CDLL(library)

    def __call__(self, grid, block, arguments, shared_mem):
        if 0 in grid:
            raise ValueError("a grid cannot be empty")
        if shared_mem > cuda.CARD["sharedMemPerBlockOptin"]:
            raise ValueError("the card has less shared memory than that")
        cuda.enqueue(partial(self._run, grid, arguments))

    def _run(self, grid, arguments):
        shape = np.array([*(*grid, 1)[:2], self.together], np.uint32)
        self.library.run(b"".join(map(_word, arguments)), shape.ctypes)


def _word(argument):
    """Eight bytes. A narrow number is padded with junk, so that it is wrong if read as wide."""
    if argument is None or isinstance(argument, ndarray):
        argument = np.int64(0 if argument is None else argument.data.ptr)
    if not isinstance(argument, np.generic):
        raise TypeError(f"a kernel cannot take a {type(argument).__name__}")
    return argument.tobytes().ljust(8, b"\x7f")
