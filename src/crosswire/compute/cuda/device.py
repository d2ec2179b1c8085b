"""The GPU as CuPy presents it: compiling, launching and recording kernels."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from crosswire.compute.cuda.layout import THREADS, Card


@cache
def kernel_source(file: str, constants: tuple[tuple[str, int], ...]) -> str:
    """A kernel file with its constants and its headers, ready to compile."""
    defines = [f"#define {name.upper()} {int(value)}" for name, value in constants]
    return "\n".join([*defines, _text("common.cuh"), _text(file)])


def _text(file: str) -> str:
    # CuPy keys its cache by the source alone, and would miss an edit to an included file.
    text = Path(__file__).with_name(file).read_text()
    return re.sub(r'#include "(.+)"', lambda found: _text(found[1]), text)


class Device:
    """CuPy's current GPU. Creating this raises if there is none that works."""

    def __init__(self) -> None:
        import cupy

        self.xp = cupy
        properties = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)
        self.name: str = properties["name"].decode()
        self.card = Card(properties["multiProcessorCount"], properties["sharedMemPerBlockOptin"])
        self._kernels: dict[tuple[str, str], Any] = {}
        # CuPy finds out that its compiler is missing only when it first needs it.
        cupy.arange(2).sum().get()

    def launch(
        self,
        file: str,
        name: str,
        constants: Mapping[str, int],
        grid: tuple[int, ...],
        arguments: list[Any],
    ) -> None:
        """Run kernel `name`. Python's ints and floats are passed as 32 bits, and None as null."""
        source, shared = (
            kernel_source(file, tuple(constants.items())),
            constants.get("shared_bytes", 0),
        )
        if (source, name) not in self._kernels:
            kernel = self.xp.RawKernel(source, name)
            kernel.max_dynamic_shared_size_bytes = shared
            self._kernels[source, name] = kernel
        narrow = {int: np.int32, float: np.float32}
        values = tuple(
            narrow[type(each)](each) if type(each) in narrow else each for each in arguments
        )
        self._kernels[source, name](grid, (THREADS,), values, shared_mem=shared)

    def record(self, work: Callable[[], None]) -> Callable[[], None]:
        """Capture the kernels that `work` launches, without running them, for replay."""
        cuda = self.xp.cuda
        # The graph holds the addresses of its temporaries, so nothing else may be given them.
        pool = cuda.MemoryPool()
        with cuda.Stream(non_blocking=True) as stream, cuda.using_allocator(pool.malloc):
            stream.begin_capture()
            try:
                work()
            finally:
                graph = stream.end_capture()

        def replay(_pool: Any = pool) -> None:
            graph.launch()

        return replay
