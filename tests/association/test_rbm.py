"""A tiny RBM against float64 enumeration of all its states."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit, logsumexp, softmax

from crosswire.errors import InputError
from crosswire.models.rbm import RBM
from crosswire.settings.memory import RBMSettings

VISIBLE, HIDDEN = (np.array(list(product([0, 1], repeat=n)), np.float32) for n in (5, 3))


def random_rbm(draws, gaussian=False):
    rng = np.random.default_rng(1)
    arrays = (rng.normal(size=(1, *shape)).astype(np.float32) for shape in ((5, 3), (5,), (3,)))
    return RBM(draws().backend, *arrays, gaussian)


def parameters(rbm):
    return (array[0].astype(float) for array in (rbm.weights, rbm.visible_bias, rbm.hidden_bias))


def energies(rbm, visible):
    """(visible states, all hidden states)."""
    w, a, b = parameters(rbm)
    own = ((visible - a) ** 2).sum(1) / 2 if rbm.gaussian else -visible @ a
    return own[:, None] - HIDDEN @ b - visible @ w @ HIDDEN.T


def log_likelihood(rbm, data):
    if rbm.gaussian:  # the integral over v is Gaussian for each h
        w, a, b = parameters(rbm)
        pull = HIDDEN @ w.T
        partition = logsumexp(HIDDEN @ b + pull @ a + (pull**2).sum(1) / 2) + 2.5 * np.log(
            2 * np.pi
        )
    else:
        partition = logsumexp(-energies(rbm, VISIBLE))
    return logsumexp(-energies(rbm, data), 1).mean() - partition


def two_patterns(gaussian=False):
    rng = np.random.default_rng(2)
    clean = np.array([[1, 1, 1, 0, 0], [0, 0, 1, 1, 1]])[np.arange(203) % 2]
    noise = rng.normal(size=clean.shape)
    return (2 * clean - 1 + noise / 2 if gaussian else abs(clean - (noise > 1.8))).astype(
        np.float32
    )


@pytest.mark.parametrize("gaussian", [False, True])
def test_hidden_conditional_and_free_energy_match_enumeration(draws, gaussian):
    rbm = random_rbm(draws, gaussian)
    visible = two_patterns(gaussian=True)[:20] if gaussian else VISIBLE
    joint = -energies(rbm, visible)
    assert rbm.hidden(visible[None])[0] == pytest.approx(softmax(joint, 1) @ HIDDEN, abs=1e-5)
    assert rbm.free_energy(visible[None])[0] == pytest.approx(-logsumexp(joint, 1), abs=1e-4)


def test_visible_conditional_matches_enumeration(draws):
    rbm = random_rbm(draws)
    exact = softmax(-energies(rbm, VISIBLE), 0).T @ VISIBLE
    assert rbm.visible(HIDDEN[None])[0] == pytest.approx(exact, abs=1e-5)


def test_gibbs_sampling_reaches_the_exact_distribution(draws):
    rbm, count = random_rbm(draws), 20_000
    keys = rbm.backend.row_keys(draws().keys(), count)
    samples = rbm.gibbs(np.zeros((1, count, 5), np.float32), keys, steps=20)[0]
    shares = np.bincount((samples @ 2 ** np.arange(5)[::-1]).astype(int), minlength=32) / count
    assert shares == pytest.approx(softmax(logsumexp(-energies(rbm, VISIBLE), 1)), abs=0.01)


def test_gaussian_units_have_unit_variance_around_their_mean(draws):
    rbm, count = random_rbm(draws, gaussian=True), 20_000
    keys = rbm.backend.row_keys(draws().keys(), count)
    samples = rbm.sample_visible(np.ones((1, count, 3), np.float32), keys)[0]
    w, a, _ = parameters(rbm)
    assert samples.mean(0) == pytest.approx(a + w.sum(1), abs=0.03)
    assert np.cov(samples.T) == pytest.approx(np.eye(5), abs=0.04)


@pytest.mark.parametrize("gaussian", [False, True])
@pytest.mark.parametrize("method", [{}, {"gibbs_steps": 3}, {"persistent": True}])
def test_training_beats_the_exact_likelihood_of_independent_units(draws, gaussian, method):
    data = two_patterns(gaussian)
    rbm = RBM.initial(draws(), 5, 3, gaussian)
    before = log_likelihood(rbm, data)
    rate = 0.01 if gaussian else 0.05
    settings = RBMSettings(epochs=200, learning_rate=rate, momentum=0, batch_size=20, **method)
    after = log_likelihood(rbm.fit(data[None], settings, draws()), data)
    mean = data.mean(0)
    bias = mean if gaussian else np.log(mean / (1 - mean))
    unlinked = RBM(rbm.backend, np.zeros((1, 5, 3)), bias[None], np.zeros((1, 3)), gaussian)
    assert before < log_likelihood(unlinked, data) < after - 0.5


def test_updates_follow_cd1_with_momentum_and_decay(draws):
    rbm, data = random_rbm(draws), two_patterns()[:7]
    values = list(parameters(rbm))
    velocities = [0, 0, 0]
    for epoch in range(2):
        (w, a, b), now = values, draws().at("epoch", epoch)
        v0 = data[now.order(7)[0]]
        h0 = expit(v0 @ w + b)
        state = rbm.backend.uniform(rbm.backend.row_keys(now.keys(), 7), 3)[0] < h0
        v1 = expit(state @ w.T + a)
        h1 = expit(v1 @ w + b)
        ascent = [(v0.T @ h0 - v1.T @ h1) / 7 - 0.05 * w, (v0 - v1).mean(0), (h0 - h1).mean(0)]
        velocities = [0.5 * v + 0.1 * g for v, g in zip(velocities, ascent, strict=True)]
        values = [value + v for value, v in zip(values, velocities, strict=True)]
    settings = RBMSettings(epochs=2, learning_rate=0.1, momentum=0.5, weight_decay=0.05)
    rbm.fit(data[None], settings, draws())
    for found, expected in zip(parameters(rbm), values, strict=True):
        assert found == pytest.approx(expected, abs=1e-5)


def test_a_repeat_does_not_depend_on_its_neighbours(draws):
    settings = RBMSettings(epochs=3, learning_rate=0.1, batch_size=20, persistent=True)
    alone, stacked = (
        RBM.initial(d, 5, 3).fit(two_patterns()[None], settings, d) for d in (draws(7), draws(3, 7))
    )
    assert np.array_equal(alone.weights[0], stacked.weights[1])
    assert not np.allclose(*stacked.weights)


@pytest.mark.parametrize("value", [255, -0.1, np.nan])
def test_binary_units_refuse_inputs_outside_the_unit_range(draws, value):
    data = two_patterns()
    data[3, 2] = value
    with pytest.raises(InputError, match=r"need inputs in \[0, 1\]"):
        random_rbm(draws).fit(data[None], RBMSettings(epochs=1, learning_rate=0.1), draws())


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_divergence_names_the_layer_and_the_rate(draws):
    rbm, settings = random_rbm(draws, gaussian=True), RBMSettings(epochs=50, learning_rate=500)
    with pytest.raises(InputError, match="layer 1 diverged at learning rate 500"):
        rbm.fit(two_patterns(gaussian=True)[None], settings, draws().at("layer", 1))
