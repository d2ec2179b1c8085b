"""The kernels that only the CPU has against the plain steps, and all of them on several threads."""

from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from crosswire.compute.cpu import threads
from crosswire.estimators.rbm import RBM
from crosswire.models import likelihood, masked
from crosswire.models.learner import Design, create
from crosswire.models.trainer import examples, train_phase
from crosswire.settings.training import TrainingSettings

ADAM = {"schedules": "joint", "optimiser": "adam", "weight_decay": 0.1, "warmup_steps": 3}
JOINT = {"schedules": "joint", "learning_rate": 0.01}
CASES = {
    "gelu": ADAM | {"activation": "gelu", "hidden": [270, 19, 5], "corruption": [0.1, 0.3, 0]},
    "tied": ADAM | {"activation": "relu", "tied": True, "batch_size": 33},
    "tiny batch": ADAM | {"activation": "gelu", "batch_size": 3, "warmup_steps": 0},
    "several blocks": JOINT | {"batch_size": 150, "loss": "cross_entropy", "output": "sigmoid"},
    "labels": JOINT | {"optimiser": "momentum", "weight_decay": 0.01, "classes": 3},
    "greedy": {"schedules": "layerwise", "activation": "gelu", "warmup_steps": 4},
    "the thesis's": {"schedules": "layerwise", "hidden": [450, 9]},
}


def trained(cpu, classes=0, **keys):
    """The state and the losses of two seeds after two epochs, each with a short last batch."""
    settings = TrainingSettings(**{"hidden": [37, 9], "batch_size": 20, "init_gain": 1, **keys})
    generator, samples = np.random.default_rng(0), 2 * settings.batch_size + 2
    labels = np.eye(classes)[generator.integers(classes, size=samples)] if classes else None
    data = examples(cpu, generator.random((samples, 301)), labels)
    output = "linear" if settings.output == "auto" else settings.output
    stack = create(cpu, Design(settings, settings.schedules[0], (0, 1), (301,), output, classes))
    losses = train_phase(stack, range(2), data)
    return stack.state() | {"losses": losses}


@pytest.mark.parametrize("keys", CASES.values(), ids=CASES)
def test_a_fused_epoch_equals_the_plain_steps(cpu, monkeypatch, keys):
    with monkeypatch.context() as patch:
        patch.setattr(cpu, "loop", None)
        fused = trained(cpu, **keys)
    monkeypatch.setattr(masked, "FUSED_FOR", "another step")
    for name, wanted in trained(cpu, **keys).items():
        # Adam takes a whole step along a gradient that is nothing but rounding, so use the mean.
        assert abs(fused[name] - wanted).mean() <= 2e-5 * abs(wanted).mean(), name


def fitted_rbm():
    rows = np.float32(np.random.default_rng(0).random((90, 141)) < 0.2)
    return RBM(70, epochs=2, batch_size=40, persistent=True, random_state=0).fit(rows), rows


def annealed(cpu):
    """Over more steps than the kernel takes at once, with an RBM that skips zeros in training."""
    model, rows = fitted_rbm()
    ways = [("ais", 37), ("reverse", 2)]
    return [model.score_samples(rows[:9], method, 120, chains) for method, chains in ways]


def test_fused_annealing_equals_the_plain_steps(cpu, monkeypatch):
    assert likelihood.steps_digest() == likelihood.FUSED_FOR
    with monkeypatch.context() as patch:
        patch.setattr(likelihood, "pairwise", None)
        fused = annealed(cpu)
    monkeypatch.setattr(likelihood, "FUSED_FOR", "other steps")
    # The median, since rounding may flip a draw, after which that chain goes its own way.
    assert np.median(abs(np.subtract(fused, annealed(cpu))), axis=1).max() < 1e-3


@pytest.mark.parametrize(
    "work", [annealed, *(partial(trained, **keys) for keys in CASES.values())], ids=["RBM", *CASES]
)
def test_the_number_of_threads_changes_no_bit(cpu, monkeypatch, work):
    monkeypatch.setattr(threads, "_LEAST_IN_A_STEP", 1)
    monkeypatch.setattr(threads, "_LEAST_IN_ALL", 1)
    results = []
    for count in (1, 3):
        with threadpool_limits(count):
            assert threads.threads_for(100, 1) == count
            results.append(work(cpu))
    np.testing.assert_equal(*results)
