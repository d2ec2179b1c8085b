import subprocess
import sys
from itertools import product

import numpy as np
import pytest

from crosswire import compute
from crosswire.compute.agreement import TOLERANCE, exercise, require_agreement
from crosswire.compute.cpu.backend import CpuBackend
from crosswire.compute.cuda.device import kernel_source
from crosswire.compute.cuda.layout import PRODUCT_LAYOUTS, Card, epoch_layout
from crosswire.errors import InputError

CARDS = {"sm_75": Card(40, 65_536), "sm_80": Card(108, 166_912), "sm_90": Card(132, 232_448)}


@pytest.fixture
def without_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    return compute.select.__wrapped__


def test_auto_falls_back_and_says_what_it_chose(without_cupy, caplog):
    caplog.set_level("INFO")
    assert without_cupy("auto").name == "cpu"
    assert "Computing on the CPU" in caplog.text


def test_requiring_a_missing_card_says_what_to_install(without_cupy):
    with pytest.raises(InputError, match=r"CuPy.*cuda12.*device: cpu"):
        without_cupy("cuda")


def test_a_sound_gpu_passes_the_first_check(cuda, cpu):
    found, expected = exercise(cuda), exercise(cpu)
    assert max(abs(found[name] - expected[name]).max() for name in expected) < TOLERANCE / 5


@pytest.mark.parametrize("fault", [1.01, float("nan")])
def test_a_faulty_kernel_fails_the_first_check(cpu, fault):
    class Faulty(CpuBackend):
        def denoising_epoch(self, layer, data, order, keys, batch_size, rate):
            return super().denoising_epoch(layer, data, order, keys, batch_size, rate * fault)

    with pytest.raises(InputError, match="disagrees"):
        require_agreement(Faulty(), cpu)


def test_running_out_of_memory_says_what_to_lower(backend):
    with pytest.raises(InputError, match="Lower this"), backend.memory_advice("Lower this."):
        backend.xp.empty(2**50, "u1")


@pytest.mark.parametrize(
    "misuse",
    [
        lambda rows: rows + np.ones(2),
        lambda rows: rows.__setitem__(0, np.ones(2)),
        np.asarray,
    ],
)
def test_host_and_device_arrays_do_not_mix(card, misuse):
    rows = card.array(np.eye(2))
    with pytest.raises((TypeError, ValueError)):
        misuse(rows)


def test_a_recording_runs_only_when_replayed_and_without_its_python(card):
    total, amounts = card.array([1]), [5, 3]

    def work():
        total[...] = 2 * total + amounts.pop()

    replay = card.device.record(work)
    assert card.host(total) == 1
    replay()
    replay()
    assert card.host(total) == 13


@pytest.mark.parametrize("card", CARDS.values())
def test_layouts_cover_the_layer_and_fit_the_card(card):
    shapes = product([1, 20, 500], [1, 64, 1000, 4096], [1, 17, 256, 900], [1, 16, 50])
    layouts = [(shape, epoch_layout(card, *shape)) for shape in shapes]
    fused = [(shape, layout) for shape, layout in layouts if layout]
    assert len(fused) > len(layouts) / 2
    for (_, inputs, hidden, batch_size), layout in fused:
        assert (layout.blocks - 1) * layout.slice < inputs <= layout.blocks * layout.slice
        assert layout.code >= hidden and layout.batch_rows >= batch_size
        assert layout.blocks <= card.processors and layout.shared_bytes <= card.shared_bytes


def kernels(card):
    """The kernels of the thesis's three layers, and every tile of the products."""
    yield "elementwise.cu", {}
    for depth, shape in enumerate([(1024, 256), (256, 64), (64, 16)]):
        layout = epoch_layout(card, 20, *shape, 16)
        kind = {"tied": depth == 1, "linear": depth == 0, "squared": depth < 2}
        yield "autoencoder.cu", layout._asdict() | kind | {"shared_bytes": layout.shared_bytes}
    for kernel, layouts in PRODUCT_LAYOUTS.items():
        for index, layout in enumerate(layouts):
            dense = kernel == "dense"
            kind = {"left_deep": dense, "right_deep": dense and index % 2, "aligned": index != 1}
            yield "layers.cu", layout._asdict() | kind | {"shared_bytes": layout.shared_bytes}


@pytest.mark.parametrize("target", ["sm_80", "sm_90"])
def test_every_kernel_compiles_as_cupy_would_compile_it(target):
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    options = [b"--std=c++17", b"-ftz=true", f"-arch={target}".encode()]
    for file, constants in kernels(CARDS[target]):
        source = kernel_source(file, tuple(constants.items()))
        _, program = nvrtc.nvrtcCreateProgram(source.encode(), file.encode(), 0, [], [])
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        # NVRTC writes into this, and Python shares its `bytes` of length one.
        log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
        nvrtc.nvrtcGetProgramLog(program, log)
        assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
        assert nvrtc.nvrtcGetCUBINSize(program)[1] > 0


def test_cached_kernels_load_without_numbas_compiler():
    program = (
        "import runpy, sys; runpy.run_module('crosswire.compute.agreement', run_name='__main__');"
        "print('numba.np.arraymath' in sys.modules)"
    )
    runs = [subprocess.check_output([sys.executable, "-c", program], text=True) for _ in range(2)]
    assert runs[-1] == "False\n"
