"""The plain step against finite differences, and the fused kernels against the plain step."""

from unittest.mock import patch

import numpy as np
import pytest
from scipy.special import expit

from crosswire.compute.backend import Denoiser
from crosswire.learners.stack import Stack
from crosswire.metrics import stack, stack_clean, top_layer
from crosswire.models import masked
from crosswire.models.autoencoder import Autoencoder
from crosswire.models.learner import Design
from crosswire.models.network import Layer
from crosswire.models.optimisers import Momentum
from crosswire.models.stack import layer_weights
from crosswire.settings.training import TrainingSettings

KINDS = [("squared", "sigmoid"), ("squared", "linear"), ("cross_entropy", "sigmoid")]


def make(backend, inputs, hidden, loss="squared", output="sigmoid", tied=False, seeds=2):
    generator, bound = np.random.default_rng(0), (6 / (inputs + hidden)) ** 0.5
    shapes = [(inputs, hidden), (hidden,), (inputs, hidden), (inputs,)]
    values = [backend.array(generator.uniform(-bound, bound, (seeds, *shape))) for shape in shapes]
    values[2] = values[0 if tied else 2]
    layers = Layer(*values[:2], "sigmoid"), Layer(*values[2:], output, transposed=True)
    return Autoencoder(backend, layers, 0.3, loss)


def train_epoch(model, *arguments):
    return model.train(*arguments, Momentum(model.backend, model.network.values()))


def plain_epoch(model, *arguments):
    with patch.object(masked, "FUSED_FOR", "another step"):
        return train_epoch(model, *arguments)


def epoch_inputs(model, samples, shared=True):
    backend, (seeds, inputs, _) = model.backend, model.weights.encoder.shape
    generator = np.random.default_rng(1)
    data = backend.array(generator.random((1 if shared else seeds, samples, inputs), np.float32))
    order = backend.array([generator.permutation(samples) for _ in range(seeds)], np.int32)
    return data, order, backend.keys(range(seeds), "test")


def parameters(model):
    return [model.backend.host(values) for values in model.weights]


@pytest.mark.parametrize("epoch", [train_epoch, plain_epoch])
@pytest.mark.parametrize(("inputs", "hidden", "batch"), [(7, 3, 1), (53, 27, 19)])
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(("loss", "output"), KINDS)
def test_a_step_follows_finite_differences(cpu, epoch, inputs, hidden, batch, tied, loss, output):
    model = make(cpu, inputs, hidden, loss, output, tied, seeds=1)
    data, order, keys = epoch_inputs(model, batch)
    clean = data[0, order[0]].astype(float)
    noisy = clean * (cpu.uniform(cpu.row_keys(keys, batch), inputs)[0] >= 0.3)

    def objective(encoder, encoder_bias, decoder, decoder_bias):
        code = expit(noisy @ encoder + encoder_bias)
        sums = code @ (encoder if tied else decoder).T + decoder_bias
        guess = expit(sums) if output == "sigmoid" else sums
        if loss == "squared":
            return np.square(guess - clean).sum() / batch
        return -(clean * np.log(guess) + (1 - clean) * np.log1p(-guess)).sum() / batch

    before = [values[0].astype(float) for values in parameters(model)]
    total = epoch(model, data, order, keys, batch, 1.0)[0]
    assert total / batch == pytest.approx(objective(*before), rel=1e-5)
    for which in [0, 1, 3] if tied else range(4):
        values, slopes = before[which], np.empty_like(before[which])
        for index in np.ndindex(values.shape):
            values[index] += 1e-6
            above = objective(*before)
            values[index] -= 2e-6
            slopes[index] = (above - objective(*before)) / 2e-6
            values[index] += 1e-6
        np.testing.assert_allclose(values - parameters(model)[which][0], slopes, atol=5e-6)


@pytest.mark.parametrize(
    ("inputs", "hidden", "batch", "kind", "tied"),
    [
        (64, 16, 16, 0, False),  # warps share the inputs
        (37, 131, 3, 1, True),  # warps share only the hidden units
        (50, 21, 19, 2, False),  # a batch over two tiles
        (701, 50, 16, 0, False),  # blocks share the inputs
    ],
)
def test_a_fused_epoch_equals_the_plain_steps(backend, cpu, inputs, hidden, batch, kind, tied):
    fused, plain = (make(each, inputs, hidden, *KINDS[kind], tied) for each in (backend, cpu))
    samples = 2 * batch + 1
    arguments = epoch_inputs(fused, samples, shared=tied)
    layer = Denoiser(*fused.weights, 0.3, *KINDS[kind][::-1])
    losses = backend.denoising_epoch(layer, *arguments, batch, 0.1)
    expected = plain_epoch(plain, *epoch_inputs(plain, samples, shared=tied), batch, 0.1)
    np.testing.assert_allclose(backend.host(losses), expected, rtol=1e-5)
    for found, wanted in zip(parameters(fused), parameters(plain), strict=True):
        np.testing.assert_allclose(found, wanted, atol=5e-6 * max(1, abs(wanted).max()))


@pytest.mark.parametrize(
    ("inputs", "hidden", "batch", "kind"), [(200, 260, 128, 2), (30, 520, 2, 0), (803, 330, 5, 0)]
)
def test_the_cpus_other_panels(cpu, inputs, hidden, batch, kind):
    test_a_fused_epoch_equals_the_plain_steps(cpu, cpu, inputs, hidden, batch, kind, tied=False)


@pytest.mark.parametrize(
    ("inputs", "hidden", "batch", "kind", "tied", "seeds"),
    [
        (1024, 256, 16, 1, False, 20),
        (1024, 256, 16, 2, True, 25),  # two launches
        (256, 64, 16, 0, False, 20),
        (64, 16, 16, 0, False, 20),
        (784, 500, 1, 0, False, 1),
        (1000, 203, 50, 1, False, 3),
        (333, 130, 256, 0, True, 2),  # replayed plain steps
    ],
)
def test_300_steps_on_a_gpu_match_the_cpu(cuda, cpu, inputs, hidden, batch, kind, tied, seeds):
    def trained(backend):
        model = make(backend, inputs, hidden, *KINDS[kind], tied, seeds)
        train_epoch(model, *epoch_inputs(model, 300 * batch), batch, 0.002)
        return parameters(model)

    first = trained(cuda)
    np.testing.assert_equal(trained(cuda), first)
    differences = [abs(a - b).max() for a, b in zip(first, trained(cpu), strict=True)]
    print(f"largest difference {max(differences):.1e}")
    assert max(differences) < 2e-6


def test_the_three_metrics(backend):
    settings = TrainingSettings(hidden=[6, 3], corruption=[0.3, 0.5])
    model = Stack(backend, Design(settings, "layerwise", (4, 5), (9,), "linear"))
    weights = layer_weights(model.learned())
    x = np.random.default_rng(0).random((1, 11, 9))
    (encoder1, _, decoder1, _), (encoder2, _, decoder2, _) = weights

    def kept(depth, units, share):
        keys = backend.row_keys(backend.keys([4, 5], "score", depth), 11)
        return backend.host(backend.uniform(keys, units)) >= share

    def through_top(code):
        return expit(expit(code @ encoder2) @ decoder2.mT)

    clean_code, masked_code = expit(0.7 * x @ encoder1), expit(x * kept(0, 9, 0.3) @ encoder1)
    residuals = {
        stack: through_top(masked_code * kept(1, 6, 0.5)) @ decoder1.mT - x,
        stack_clean: through_top(0.5 * clean_code) @ decoder1.mT - x,
        top_layer: through_top(clean_code * kept(1, 6, 0.5)) - clean_code,
    }
    for metric, residual in residuals.items():
        expected = np.square(residual).sum(-1).mean(-1)
        np.testing.assert_allclose(metric.errors(model, backend.array(x)), expected, rtol=1e-5)
