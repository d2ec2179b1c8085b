import numpy as np
import pytest
from scipy.special import expit, log_softmax

from crosswire.models.feedforward import Task, fit
from crosswire.models.network import Network
from crosswire.settings.memory import FitSettings

ACTIVATIONS = {"linear": lambda z: z, "sigmoid": expit, "relu": lambda z: np.maximum(z, 0)}
ACTIVATIONS["gelu"] = lambda z: z / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (z + 0.044715 * z**3)))
LOSSES = {
    "half_squared": lambda y, t: (y - t) ** 2 / 2,
    "cross_entropy": lambda y, t: -t * np.log(y) - (1 - t) * np.log(1 - y),
    "softmax": lambda y, t: -t * log_softmax(y, 1),
}


def examples(count, seed=0, repeats=1):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(repeats, count, 5))
    return inputs.astype(np.float32), rng.dirichlet([1, 1, 1], (repeats, count)).astype(np.float32)


@pytest.mark.parametrize("dropout", [0, 0.3])
@pytest.mark.parametrize("hidden", ["sigmoid", "relu", "gelu"])
@pytest.mark.parametrize(
    ("loss", "output"),
    [
        ("half_squared", "sigmoid"),
        ("half_squared", "linear"),
        ("cross_entropy", "sigmoid"),
        ("softmax", "linear"),
    ],
)
def test_a_step_follows_finite_differences(draws, loss, output, hidden, dropout):
    network = Network.initial(draws(), (5, 7, 6, 3), hidden, output)
    for layer in network.layers:
        layer.bias[...] = 0.1
    start = [[w[0].astype(float), b[0].astype(float)] for w, b, *_ in network.layers]
    inputs, targets = examples(9)
    epoch, backend = draws().at("epoch", 0), network.backend
    order, keys = epoch.order(9)[0], backend.row_keys(epoch.keys(), 9)

    def exact(dropout):
        signal = inputs[0, order]
        for depth, (w, b) in enumerate(start[:-1]):
            kept = backend.uniform(keys, len(b), depth)[0] < 1 - dropout
            signal = ACTIVATIONS[hidden](signal @ w + b) * kept / (1 - dropout)
        outputs = ACTIVATIONS[output](signal @ start[-1][0] + start[-1][1])
        return LOSSES[loss](outputs, targets[0, order]).sum(1).mean()

    assert network.loss(inputs, targets, loss).mean() == pytest.approx(exact(0), rel=1e-5)
    settings = FitSettings(epochs=1, learning_rate=1, dropout=dropout)
    fit(network, Task(loss, (inputs, targets)), settings, draws())
    for before, layer in zip(start, network.layers, strict=True):
        for values, after in zip(before, layer[:2], strict=True):
            for index in np.ndindex(values.shape):
                values[index] += 1e-6
                above = exact(dropout)
                values[index] -= 1e-6
                slope = (above - exact(dropout)) / 1e-6
                assert values[index] - after[0][index] == pytest.approx(slope, abs=5e-5)


def overfit(draws, repeats, **settings):
    """Random targets can only be memorised, so the validation loss soon rises."""
    train, valid = ([part[repeats] for part in examples(20, seed, 3)] for seed in (0, 1))
    own = draws(*repeats)
    network = Network.initial(own, (5, 30, 3), "relu", "linear")
    chosen = FitSettings(learning_rate=0.05, batch_size=6, **settings)
    fit(network, Task("softmax", train, valid), chosen, own)
    return network, network.loss(*valid, "softmax").mean(-1)


def test_early_stopping_keeps_the_best_epoch(draws):
    best = [overfit(draws, [0], epochs=epochs, patience=99)[1][0] for epochs in (1, 2, 4, 8, 60)]
    assert best == sorted(best, reverse=True)
    assert best[-1] < min(best[0], overfit(draws, [0], epochs=60)[1][0])


def test_each_repeat_stops_as_it_would_alone(draws):
    stacked, _ = overfit(draws, [0, 1, 2], epochs=60, patience=1)
    for repeat in range(3):
        alone, _ = overfit(draws, [repeat], epochs=60, patience=1)
        assert np.array_equal(alone.layers[0].weights[0], stacked.layers[0].weights[repeat])
