import ctypes
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from crosswire import compute
from crosswire.compute.cuda.backend import CudaBackend
from crosswire.compute.cuda.device import Device, kernel_source
from crosswire.compute.cuda.layout import Card


class EmulatedDevice:
    """Runs the CUDA kernels on the CPU through emulator.hpp."""

    xp, name, card = np, "emulated", Card(processors=6, shared_bytes=232_448)

    def __init__(self, folder):
        self.folder, self.libraries = folder, {}

    def to_host(self, array):
        return array.copy()

    def address(self, array):
        return array.ctypes.data

    def record(self, work):
        return work

    def launch(self, file, name, constants, grid, arguments):
        source = kernel_source(file, tuple(constants.items()))
        source = source.replace("extern __shared__ float4 shared[]", "auto shared = block->shared")
        source += f'extern "C" void run(unsigned long long* w, unsigned* g){{launch({name},w,g);}}'
        if source not in self.libraries:
            library = self.folder / f"{len(self.libraries)}.so"
            header = Path(__file__).with_name("emulator.hpp")
            flags = "-std=c++17 -shared -fPIC -fno-gnu-unique -Wl,-Bsymbolic -w -xc++ -"
            command = ["g++", *flags.split(), "-include", header, "-o", library]
            subprocess.run(command, input=source, text=True, check=True)
            self.libraries[source] = ctypes.CDLL(library)
        words = np.array([self._word(each) for each in arguments], np.int64)
        shape = np.array([*(*grid, 1)[:2], constants.get("blocks", 1)], np.uint32)
        self.libraries[source].run(words.ctypes, shape.ctypes)

    def _word(self, argument):
        if isinstance(argument, np.ndarray):
            return self.address(argument)
        return np.float32(argument).view(np.int32) if isinstance(argument, float) else argument or 0


@pytest.fixture(scope="session")
def emulated(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("the emulator needs Linux and g++")
    return CudaBackend(EmulatedDevice(tmp_path_factory.mktemp("kernels")))


@pytest.fixture(scope="session")
def cuda():
    try:
        return CudaBackend(Device())
    except Exception as error:
        pytest.skip(f"no GPU: {error}")


@pytest.fixture(scope="session")
def cpu():
    return compute.select("cpu")


@pytest.fixture(params=["cpu", "emulated", "cuda"])
def backend(request):
    return request.getfixturevalue(request.param)
