import subprocess
import sys
from itertools import product

import numpy as np
import pytest

from crosswire import compute
from crosswire.compute.cuda.layout import Card, epoch_layout, product_layout
from crosswire.errors import InputError
from crosswire.models.autoencoder import Autoencoder
from crosswire.models.network import Layer
from crosswire.models.optimisers import Momentum

# The most shared memory that a block may have, from Maxwell to Blackwell.
SHARED_KB = [48, 64, 96, 99, 163, 227]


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


def test_the_advice_for_an_old_card_does_not_follow_its_driver(without_cupy):
    with pytest.raises(InputError, match=r"cuda12\]'` if .* below 7.5 .*V100.*whatever its driver"):
        without_cupy("cuda")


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


@pytest.mark.parametrize("processors", [1, 3, 28, 80, 132])
@pytest.mark.parametrize("shared_kb", SHARED_KB)
def test_every_product_has_a_layout_that_fits_the_card(shared_kb, processors):
    card, sides = Card(processors, 1024 * shared_kb), [1, 16, 65, 784, 16_384]
    for shape in product(["dense", "descend"], [1, 20, 500], sides, sides):
        assert product_layout(card, *shape).shared_bytes <= card.shared_bytes


@pytest.mark.parametrize("processors", [3, 28, 132])
@pytest.mark.parametrize("shared_kb", SHARED_KB)
def test_layouts_cover_the_layer_and_fit_the_card(shared_kb, processors):
    card = Card(processors, 1024 * shared_kb)
    shapes = product([1, 20, 500], [1, 64, 1000, 4096], [1, 17, 256, 900], [1, 16, 50])
    layouts = [(shape, epoch_layout(card, *shape)) for shape in shapes]
    fused = [(shape, layout) for shape, layout in layouts if layout]
    assert len(fused) > len(layouts) / (2 if processors > 100 and shared_kb > 48 else 6)
    for (_, inputs, hidden, batch_size), layout in fused:
        assert (layout.blocks - 1) * layout.slice < inputs <= layout.blocks * layout.slice
        assert layout.code >= hidden and layout.batch_rows >= batch_size
        assert layout.blocks <= card.processors and layout.shared_bytes <= card.shared_bytes


@pytest.mark.parametrize(("batch_size", "fused"), [(9, True), (70, False)])
def test_a_card_with_48_kb_trains_as_the_cpu_does(emulate, cpu, batch_size, fused):
    def trained(backend):
        generator = np.random.default_rng(0)
        shapes = [(1, 37, 67), (1, 67), (1, 37, 67), (1, 37), (1, batch_size, 37)]
        *weights, data = (backend.array(generator.uniform(-0.2, 0.2, each)) for each in shapes)
        layers = Layer(*weights[:2], "sigmoid"), Layer(*weights[2:], "linear", transposed=True)
        model = Autoencoder(backend, layers, 0.3, "squared")
        optimiser = Momentum(backend, model.network.values())
        order = backend.array([range(batch_size)], np.int32)
        model.train(data, order, backend.keys([0], "test"), batch_size, 0.1, optimiser)
        return [backend.host(values) for values in weights]

    small = emulate(processors=1, shared_kb=48)
    assert bool(epoch_layout(small.device.card, 1, 37, 67, batch_size)) == fused
    for found, expected in zip(trained(small), trained(cpu), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_cached_kernels_load_without_numbas_compiler():
    program = (
        "import runpy, sys; runpy.run_module('crosswire.compute.agreement', run_name='__main__');"
        "print('numba.np.arraymath' in sys.modules)"
    )
    runs = [subprocess.check_output([sys.executable, "-c", program], text=True) for _ in range(2)]
    assert runs[-1] == "False\n"
