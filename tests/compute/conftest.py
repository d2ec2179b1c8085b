import importlib
import shutil
import sys
from pathlib import Path

import pytest

from crosswire import compute
from crosswire.compute.cuda.backend import CudaBackend
from crosswire.compute.cuda.device import Device


@pytest.fixture(scope="session")
def emulated(tmp_path_factory):
    """The CUDA back end on the stand-in for CuPy, which nothing else in this process imports."""
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("the emulator needs Linux and g++")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parent)
        stand_in = importlib.import_module("emulated.cupy")
        stand_in.RawKernel.folder = tmp_path_factory.mktemp("kernels")
        patch.setitem(sys.modules, "cupy", stand_in)
        return CudaBackend(Device())


@pytest.fixture
def emulate(emulated, monkeypatch):
    """Makes the stand-in another card, and the CuPy that `compute.select` finds."""

    def card(processors=6, shared_kb=227):
        monkeypatch.setitem(sys.modules, "cupy", emulated.xp)
        monkeypatch.setitem(emulated.xp.cuda.CARD, "multiProcessorCount", processors)
        monkeypatch.setitem(emulated.xp.cuda.CARD, "sharedMemPerBlockOptin", 1024 * shared_kb)
        return CudaBackend(Device())

    return card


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


@pytest.fixture(scope="session", params=["emulated", "cuda"])
def card(request):
    return request.getfixturevalue(request.param)
