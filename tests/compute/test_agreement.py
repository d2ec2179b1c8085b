"""The check that a GPU must pass before it is used."""

from itertools import product

import pytest

from crosswire import compute
from crosswire.compute import agreement
from crosswire.compute.cpu.backend import CpuBackend
from crosswire.compute.cuda.layout import EpochLayout, ProductLayout, product_layout
from crosswire.errors import InputError


def test_a_sound_gpu_passes(cuda, cpu):
    assert max(gap for _, gap in agreement.differences(cuda, cpu)) < agreement.TOLERANCE / 5


@pytest.mark.slow
@pytest.mark.parametrize(("processors", "shared_kb"), [(1, 48), (6, 227)])
def test_a_sound_stand_in_is_chosen(emulate, processors, shared_kb):
    emulate(processors, shared_kb)
    assert compute.select.__wrapped__("auto").name == "cuda"


@pytest.mark.parametrize("fault", [1.01, float("nan")])
def test_a_faulty_rate_is_caught(cpu, fault):
    class Faulty(CpuBackend):
        def denoising_epoch(self, layer, data, order, keys, batch_size, rate):
            return super().denoising_epoch(layer, data, order, keys, batch_size, rate * fault)

    with pytest.raises(InputError, match="disagrees"):
        agreement.require_agreement(Faulty(), cpu)


def test_a_shape_that_a_card_cannot_fuse_is_no_fault(cpu):
    class Small(CpuBackend):
        def denoising_epoch(self, *arguments):
            return None

    agreement.require_agreement(Small(), cpu)


def test_a_fault_in_the_linear_output_alone_is_caught(emulate, monkeypatch):
    cupy = emulate().xp
    compiled = cupy.RawKernel

    def faulty(source, name):
        return compiled(source.replace("LINEAR ? 2.f * error", "LINEAR ? 2.02f * error"), name)

    monkeypatch.setattr(cupy, "RawKernel", faulty)
    with pytest.raises(InputError, match=r"disagrees.*linear output"):
        compute.select.__wrapped__("auto")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # no kernel runs, so results are junk
@pytest.mark.parametrize(("processors", "shared_kb"), [(28, 48), (40, 64), (80, 96), (132, 227)])
def test_every_variant_of_every_kernel_is_launched(
    emulate, cpu, monkeypatch, processors, shared_kb
):
    backend, launched = emulate(processors, shared_kb), {}

    def note(file, name, constants, grid, arguments):
        launched.setdefault(name, []).append(constants)

    monkeypatch.setattr(backend.device, "launch", note)
    list(agreement.differences(backend, cpu))

    def variants(kernel, layout, switches):
        for constants in launched[kernel]:
            chosen = layout(*(constants[name] for name in layout._fields))
            yield chosen, *(constants[name] for name in switches)

    both, sides = (False, True), [1, 40, 100, 1000]
    for kernel, orientations in {"dense": both, "descend": [False]}.items():
        shapes = product([1, 20, 500], sides, sides)
        layouts = {product_layout(backend.device.card, kernel, *shape) for shape in shapes}
        found = set(variants(kernel, ProductLayout, ["right_deep", "aligned"]))
        assert found == set(product(layouts, orientations, both))

    found = {
        ((layout.blocks > 1, layout.partners > 1), (linear, squared), tied)
        for layout, linear, squared, tied in variants(
            "train_epoch", EpochLayout, ["linear", "squared", "tied"]
        )
    }
    first_implies_second = [(True, True), (False, True), (False, False)]
    assert found == set(product(first_implies_second, first_implies_second, both))
    assert {"take", "uniform", "interpolate"} < launched.keys()
