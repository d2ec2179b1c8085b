import shutil
import subprocess
import sys
from itertools import product

import pytest

from crosswire import compute
from crosswire.compute.agreement import require_agreement
from crosswire.compute.cpu.backend import CpuBackend
from crosswire.compute.cuda.device import kernel_source
from crosswire.compute.cuda.layout import Card, epoch_layout, product_layout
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


def test_a_sound_gpu_passes_its_first_check(cuda, cpu):
    require_agreement(cuda, cpu)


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


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
@pytest.mark.parametrize("target", ["sm_80", "sm_90"])
@pytest.mark.parametrize("kernel", ["autoencoder", "dense", "descend", "elementwise"])
def test_kernels_compile(tmp_path, target, kernel):
    epoch = epoch_layout(CARDS[target], 20, 1024, 256, 16)
    tiles = product_layout(CARDS[target], 4, 100, 500)
    file, layout = (f"{kernel}.cu", epoch) if kernel[0] in "ae" else ("layers.cu", tiles)
    constants = layout._asdict() | {"shared_bytes": layout.shared_bytes}
    constants |= {"tied": 0, "linear": 1, "squared": 1, "aligned": 1}
    constants |= {"left_deep": kernel == "dense", "right_deep": 0}
    (tmp_path / "kernel.cu").write_text(kernel_source(file, tuple(constants.items())))
    command = ["nvcc", "-std=c++17", f"-arch={target}", "-cubin", "kernel.cu"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert (tmp_path / "kernel.cubin").stat().st_size
