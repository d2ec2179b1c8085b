"""The kernels through NVIDIA's own compiler, which needs neither a GPU nor a driver."""

import ctypes
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement

from crosswire.compute.cuda.device import kernel_source
from crosswire.compute.cuda.layout import Card, epoch_layout, fitting_layouts

WHEEL = "nvidia-cuda-nvrtc-cu12"
CUPY_OPTIONS = [b"--std=c++17", b"-ftz=true", b"--device-as-default-execution-space"]
CARDS = {
    "sm_60": Card(56, 49_152),
    "sm_70": Card(80, 98_304),
    "sm_80": Card(108, 166_912),
    "sm_90": Card(132, 232_448),
}


@pytest.fixture(scope="module")
def nvrtc():
    try:
        files = metadata.files(WHEEL)
    except metadata.PackageNotFoundError:
        files = []
    for file in files:
        if file.name == "libnvrtc.so.12":
            return ctypes.CDLL(str(file.locate()))
    pytest.skip(f"needs {WHEEL}, which the dev extra installs on Linux")


def compile_for(nvrtc, target, source):
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    options = [*CUPY_OPTIONS, f"-arch={target}".encode()]
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernel.cu", 0, None, None)
    listed = (ctypes.c_char_p * len(options))(*options)
    status = nvrtc.nvrtcCompileProgram(program, len(options), listed)
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    assert status == 0, log.value.decode()
    nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size))
    assert size.value > 0


def kernels(card):
    """The kernels of the thesis's three layers where they fit, and every tile of the products."""
    yield "elementwise.cu", {}
    for depth, shape in enumerate([(1024, 256), (256, 64), (64, 16)]):
        layout = epoch_layout(card, 20, *shape, 16)
        kind = {"tied": depth == 1, "linear": depth == 0, "squared": depth < 2}
        if layout:
            yield "autoencoder.cu", layout._asdict() | kind | {"shared_bytes": layout.shared_bytes}
    for kernel in ("dense", "descend"):
        for index, layout in enumerate(fitting_layouts(card, kernel)):
            dense = kernel == "dense"
            kind = {"left_deep": dense, "right_deep": dense and index % 2, "aligned": index != 1}
            yield "layers.cu", layout._asdict() | kind | {"shared_bytes": layout.shared_bytes}


@pytest.mark.parametrize(
    "target",
    ["sm_80", "sm_90", *(pytest.param(old, marks=pytest.mark.slow) for old in ("sm_60", "sm_70"))],
)
def test_every_kernel_compiles_as_cupy_would_compile_it(nvrtc, target):
    for file, constants in kernels(CARDS[target]):
        compile_for(nvrtc, target, kernel_source(file, tuple(constants.items())))


@pytest.mark.parametrize(("system", "wanted"), [("linux", True), ("darwin", False)])
def test_the_dev_extra_brings_the_compiler_to_linux(checkout, system, wanted):
    project = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]
    requirements = map(Requirement, project["optional-dependencies"]["dev"])
    (marker,) = (each.marker for each in requirements if each.name == WHEEL)
    assert marker.evaluate({"sys_platform": system, "platform_machine": "x86_64"}) == wanted
