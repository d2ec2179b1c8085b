"""With their defaults, the estimators learn from rows of any units, number and width."""

import gzip
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning

from crosswire import compute
from crosswire.estimators.autoencoder import StackedAutoencoder
from crosswire.estimators.classifier import StackedClassifier
from crosswire.estimators.rbm import RBM
from crosswire.models.learner import Design, create
from crosswire.models.stack import layer_weights
from crosswire.models.trainer import examples, train_phase

GENERATOR = np.random.default_rng(0)
DIGITS = GENERATOR.permutation(load_digits().data)
ROWS = {
    "0 to 1": DIGITS / 16,
    "bytes": (DIGITS * 15).astype(np.uint8),
    "tiny": np.float32(DIGITS * 1e-30),
    "huge": np.float32(DIGITS * 1e30),
    "far from zero": DIGITS + 1e10,
    "faint": 0.5 + DIGITS / 1600,
    "few": DIGITS[:150] / 16,
    "narrow": GENERATOR.permutation(load_iris().data),
    "one column": GENERATOR.normal(size=(300, 1)),
}


def share_of_mean_rows_error(model, rows):
    """On the last quarter of `rows`, after training on the rest."""
    train, test = np.split(rows, [3 * len(rows) // 4])
    rebuilt = model.fit(train).inverse_transform(model.transform(test)).astype(float)
    return np.square(rebuilt - test).sum() / np.square(test - train.mean(0, dtype=float)).sum()


@pytest.mark.parametrize("name", ROWS)
@pytest.mark.parametrize("estimator", [StackedAutoencoder, RBM])
def test_defaults_learn(estimator, name):
    assert share_of_mean_rows_error(estimator(device="cpu", random_state=0), ROWS[name]) < 0.45


@pytest.mark.parametrize("estimator", [StackedAutoencoder, RBM])
def test_one_row_beyond_whole_batches_does_no_harm(estimator):
    model = estimator(device="cpu", random_state=0)
    even, odd = (share_of_mean_rows_error(model, ROWS["0 to 1"][:count]) for count in (1067, 1068))
    assert odd < 1.1 * even < 0.45  # 800 and 801 rows for training


@pytest.mark.parametrize("choice", [{"loss": "cross_entropy"}, {"output": "sigmoid"}])
def test_the_default_rate_suits_a_sigmoid_output(choice):
    stack = StackedAutoencoder(device="cpu", random_state=0, **choice)
    assert share_of_mean_rows_error(stack, ROWS["0 to 1"]) < 0.6


def test_the_stacks_defaults_learn_from_wide_rows():
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(400, 2)) @ generator.normal(size=(2, 3000))
    stack = StackedAutoencoder(epochs=30, device="cpu", random_state=0)
    assert share_of_mean_rows_error(stack, rows) < 0.1


@pytest.mark.parametrize("divisor", [1, 255])
def test_the_stacks_defaults_learn_from_a_thousand_mnist_digits(divisor):
    path = Path(os.environ.get("CROSSWIRE_SHARED", ""), "data/mnist/t10k-images-idx3-ubyte.gz")
    if not path.exists():
        pytest.skip("needs MNIST under CROSSWIRE_SHARED")
    rows = np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16).reshape(-1, 784)
    stack = StackedAutoencoder(device="cpu", random_state=0)
    assert share_of_mean_rows_error(stack, rows[:1334] / divisor) < 0.6


def test_scores_and_further_phases_are_in_the_users_units():
    rows = 100 + 15 * DIGITS
    stack = StackedAutoencoder(device="cpu", random_state=0).fit(rows[:200])
    first, epochs = stack.score(rows[-300:]), stack.loss_curves_.shape[1]
    rebuilt = stack.inverse_transform(stack.transform(rows[-300:]))
    assert first == pytest.approx(-np.square(rebuilt - rows[-300:]).sum(1).mean(), rel=1e-4)
    assert stack.partial_fit(rows[200:-300]).score(rows[-300:]) > first
    assert stack.loss_curves_.shape[1] == epochs + 16
    with pytest.raises(ValueError, match="same units"):
        stack.partial_fit(255 * rows)


@pytest.mark.parametrize("estimator", [StackedAutoencoder, RBM])
@pytest.mark.parametrize("value", [0, 0.1, 255])
def test_equal_rows_are_rebuilt(estimator, value):
    rows = np.full((30, 5), value)
    model = estimator(epochs=200, device="cpu", random_state=0).fit(rows)
    rebuilt = model.inverse_transform(model.transform(rows))
    np.testing.assert_allclose(rebuilt, rows, rtol=0.05, atol=0.05)


@pytest.mark.filterwarnings("ignore:The stack rebuilds")
@pytest.mark.parametrize(("name", "output"), [("0 to 1", "sigmoid"), ("bytes", "linear")])
def test_a_given_learning_rate_trains_on_the_rows_as_they_are(name, output):
    stack = StackedAutoencoder([5], learning_rate=1e-4, device="cpu", random_state=3)
    settings, cpu = stack.fit(ROWS[name]).settings_, compute.select("cpu")
    plain = create(cpu, Design(settings, "interleaved", (3,), (64,), output))
    train_phase(plain, range(16), examples(cpu, ROWS[name]))
    np.testing.assert_equal(stack.weights_, layer_weights(plain.learned()))


def test_given_settings_that_learn_nothing_are_reported():
    with pytest.warns(ConvergenceWarning, match="no better than their mean"):
        StackedAutoencoder(epochs=1, learning_rate=1e-6, device="cpu").fit(ROWS["0 to 1"])


def test_a_pickle_that_lacks_units_and_a_setting_takes_their_defaults():
    rows = ROWS["0 to 1"]
    stack = StackedAutoencoder([16], epochs=5, learning_rate=0.5, device="cpu").fit(rows)
    codes, score = stack.transform(rows), stack.score(rows)
    rebuilt = stack.inverse_transform(codes)
    del stack.mean_, stack.scale_, stack.scale_unmasked, vars(stack.settings_)["scale_unmasked"]
    del stack.phases_, stack.classifier_, stack.optimiser, vars(stack.settings_)["linear_code"]
    loaded = pickle.loads(pickle.dumps(stack))
    np.testing.assert_equal(loaded.transform(rows), codes)
    np.testing.assert_equal(loaded.inverse_transform(codes), rebuilt)
    assert loaded.score(rows) == score
    assert loaded.partial_fit(rows).score(rows) > score


@pytest.mark.parametrize(
    "keys",
    [
        {"schedule": "joint"},
        {"schedule": "joint", "activation": "gelu"},
        {"schedule": "joint", "activation": "relu", "optimiser": "momentum"},
        {"activation": "relu"},
        {"activation": "gelu", "optimiser": "adam"},
        {"optimiser": "momentum", "fine_tune_epochs": 5},
        {"linear_code": True},
        {"layer": "rbm"},
        {"layer": "rbm", "linear_code": True, "fine_tune_epochs": 5},
    ],
    ids=str,
)
def test_the_default_rates_suit_every_way_to_train(keys):
    rows = load_digits().data
    stack = StackedAutoencoder((64, 16), device="cpu", random_state=0, **keys).fit(rows[:1400])
    assert -stack.score(rows[1400:]) < 0.6 * rows.var(0).sum()


@pytest.mark.parametrize("keys", [{}, {"layer": "rbm"}, {"schedule": "joint"}], ids=str)
def test_the_classifiers_defaults_read_digits(keys):
    rows, labels = load_digits(return_X_y=True)
    names = np.array(list("abcdefghij"))[labels]
    model = StackedClassifier((64, 32), device="cpu", random_state=0, **keys)
    assert model.fit(rows[:1400], names[:1400]).score(rows[1400:], names[1400:]) > 0.88
