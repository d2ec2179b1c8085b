"""Each back end against float64 NumPy."""

import numpy as np
import pytest
from scipy import ndimage, special, stats

from crosswire.compute.backend import Parameter
from crosswire.compute.cuda.layout import PRODUCT_LAYOUTS
from crosswire.compute.randomness import branch

SHAPES = [(2, 5, 7, 3), (1, 37, 132, 68), (2, 70, 33, 131)]  # seeds, batch, inputs, outputs


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32).astype(float)


def assert_close(backend, found, expected):
    assert found.dtype == np.float32
    np.testing.assert_allclose(backend.host(found), expected, atol=5e-6 * np.abs(expected).max())


@pytest.mark.parametrize(("seeds", "batch", "inputs", "outputs"), SHAPES)
@pytest.mark.parametrize(
    ("activation", "function", "transposed"),
    [
        ("linear", lambda x: x, False),
        ("sigmoid", special.expit, True),
        ("relu", lambda x: x.clip(0), False),
    ],
)
def test_dense(backend, seeds, batch, inputs, outputs, activation, function, transposed):
    x, bias = normal(1 if transposed else seeds, batch, inputs), normal(seeds, outputs)
    x = x * (x > 0.5) if inputs > 10 else x  # the CPU takes a short cut through zeros
    weights = normal(seeds, inputs, outputs) / 8
    stored = backend.array(weights.mT).mT if transposed else backend.array(weights)
    found = backend.dense(backend.array(x), stored, backend.array(bias), activation)
    assert_close(backend, found, function(x @ weights + bias[:, None]))


def test_one_layer_serves_every_seed(backend):
    x, weights, bias = normal(3, 4, 5), normal(1, 5, 6), normal(1, 6)
    assert_close(
        backend, backend.dense(*map(backend.array, (x, weights, bias))), x @ weights + bias
    )


@pytest.mark.parametrize(
    ("kernel", "layout"), [(name, each) for name, all_ in PRODUCT_LAYOUTS.items() for each in all_]
)
def test_every_layout_of_the_products(card, monkeypatch, kernel, layout):
    monkeypatch.setattr("crosswire.compute.cuda.backend.product_layout", lambda *_: layout)
    if kernel == "descend":
        test_descend(card, 1, 37, 260, 132, contrastive=True)
    else:
        for transposed in (False, True):
            test_dense(card, 1, 131, 276, 132, "linear", lambda x: x, transposed)


def test_dense_reads_views_and_needs_no_bias(backend):
    x, weights = normal(2, 9, 20), normal(2, 30, 6)
    found = backend.dense(backend.array(x)[:, 2:, 3:14], backend.array(weights)[:, 5:16, 1:])
    assert_close(backend, found, x[:, 2:, 3:14] @ weights[:, 5:16, 1:])


@pytest.mark.parametrize(("seeds", "batch", "inputs", "outputs"), SHAPES)
@pytest.mark.parametrize("contrastive", [False, True])
def test_descend(backend, seeds, batch, inputs, outputs, contrastive):
    (x, minus_x), (d, minus_d) = normal(2, seeds, batch, inputs), normal(2, seeds, batch, outputs)
    x = x * (x > 0.8)  # the CPU takes a short cut through zeros
    rate, momentum, decay = np.array([0.5, 0.25])[:seeds], 0.5 * contrastive, 0.125
    gradients = [
        (x.mT @ d - contrastive * minus_x.mT @ minus_d) / batch,
        (x - contrastive * minus_x).mean(1),
        (d - contrastive * minus_d).mean(1),
    ]
    starts = [normal(2, *gradient.shape) for gradient in gradients]
    parameters = [
        Parameter(backend.array(value), backend.array(velocity) if contrastive else None)
        for value, velocity in starts
    ]
    backend.descend(
        parameters[0],
        *map(backend.array, (x, d, rate)),
        minus=(backend.array(minus_x), backend.array(minus_d)) if contrastive else None,
        input_bias=parameters[1],
        output_bias=parameters[2],
        momentum=momentum,
        decay=decay,
    )
    for parameter, (value, velocity), gradient in zip(parameters, starts, gradients, strict=True):
        slope = gradient + decay * value * (value.ndim == 3)
        step = momentum * velocity - (rate * slope.T).T
        assert_close(backend, parameter.value, value + step)
        if contrastive:
            assert_close(backend, parameter.velocity, step)


@pytest.mark.parametrize("contrastive", [False, True])
@pytest.mark.parametrize(("batch", "outputs"), [(129, 7), (129, 130), (1025, 130)])
def test_descend_on_either_side_of_the_cpus_turn_to_blas(cpu, batch, outputs, contrastive):
    test_descend(cpu, 2, batch, 9, outputs, contrastive)


def test_every_device_makes_the_same_draws(backend, cpu):
    keys = cpu.row_keys(cpu.keys([0, 1], "test"), 5)
    bits = branch(branch(keys, np.full(1, 3, np.uint32))[..., None], np.arange(300, dtype="u4"))
    own_keys = backend.row_keys(backend.keys([0, 1], "test"), 5)
    draws = backend.host(backend.uniform(own_keys, 300, stream=3))
    np.testing.assert_array_equal(draws, (bits >> 8) / 2**24)

    layer = [backend.array(normal(*shape)) for shape in [(2, 5, 7), (2, 7, 300), (2, 300)]]
    probabilities, sample = map(backend.host, backend.dense_sample(*layer, own_keys, 3))
    np.testing.assert_array_equal(sample, draws < probabilities)


def test_draws_are_well_distributed_and_independent(cpu):
    keys = cpu.row_keys(cpu.keys([0, 1], "test"), 300)
    draws = cpu.uniform(keys, 300)
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 1e-3
    assert stats.kstest(cpu.normal(keys, 300).ravel(), "norm").pvalue > 1e-3
    neighbours = [np.roll(draws, 1, axis) for axis in range(3)] + [cpu.uniform(keys, 300, 1)]
    assert all(abs(np.corrcoef(draws.flat, other.flat)[0, 1]) < 0.012 for other in neighbours)


def test_interpolate(backend):
    images, (rows, columns) = normal(2, 6, 9), 4 * normal(2, 2, 5, 7) + 3
    found = backend.interpolate(*map(backend.array, (images, rows, columns)))
    expected = [
        ndimage.map_coordinates(image, points, order=1, mode="nearest")
        for image, *points in zip(images, rows, columns, strict=True)
    ]
    assert_close(backend, found, np.array(expected))


@pytest.mark.parametrize("shared", [False, True])
def test_loop_hands_every_batch_over_once_an_epoch(backend, shared):
    data = normal(1 if shared else 2, 71, 3)
    on_device, total = backend.array(data), backend.array(np.zeros((2, 3)))

    def step(batch):
        rows = backend.take(on_device, batch.rows) * backend.uniform(batch.keys, 3)
        total[...] = total * np.float32(0.99) + batch.rate[:, None] * rows.sum(1)

    run, expected = backend.loop(step, 2), np.zeros((2, 3))
    for epoch in range(3):
        order = np.array([np.random.default_rng([epoch, s]).permutation(71) for s in range(2)])
        keys, rate = backend.keys([0, 1], epoch), np.array([1.0, 2.0]) + epoch
        run(backend.array(order, np.int32), keys, rate)
        rows = np.take_along_axis(data, order[..., None], 1)
        rows = rows * backend.host(backend.uniform(backend.row_keys(keys, 71), 3))
        for start in range(0, 71, 2):
            expected = expected * 0.99 + rate[:, None] * rows[:, start : start + 2].sum(1)
    assert_close(backend, total, expected)
