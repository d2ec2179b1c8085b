from itertools import count

import numpy as np
import pytest

from crosswire import compute
from crosswire.models.draws import Draws
from crosswire.models.feedforward import Task, fit
from crosswire.models.loop import resumable
from crosswire.models.network import Network
from crosswire.models.rbm import RBM
from crosswire.settings.memory import FitSettings, RBMSettings


def train(draws):
    """Two RBMs at one address, then a network that stops early on targets it cannot predict."""
    x, y, held_x, held_y = np.random.default_rng(0).random((4, 1, 12, 6), np.float32)
    chains = RBMSettings(epochs=5, learning_rate=0.1, momentum=0.5, persistent=True, batch_size=5)
    machines = [RBM.initial(draws, 6, 4).fit(data, chains, draws) for data in (x, y)]
    task = Task("half_squared", (x, y), (held_x, held_y))
    settings = FitSettings(epochs=200, learning_rate=0.5, momentum=0.9, patience=6)
    network = fit(Network.initial(draws, [6, 9, 6], "sigmoid", "sigmoid"), task, settings, draws)
    return [rbm.weights for rbm in machines] + [layer.weights for layer in network.layers]


@pytest.mark.parametrize("epochs_survived", [3, 8, 15])
def test_an_interrupted_job_loses_little_and_gives_the_same_bits(
    tmp_path, monkeypatch, epochs_survived
):
    backend, folder = compute.select("cpu"), tmp_path / "checkpoint"
    real_order, epochs_run, fatal = Draws.order, [], [None]

    def order(draws, samples):
        if len(epochs_run) == fatal[0]:
            raise KeyboardInterrupt
        epochs_run.append(draws.address)
        return real_order(draws, samples)

    def run(stop=None):
        epochs_run.clear()
        fatal[0] = stop
        with resumable(folder) as loop:
            return train(Draws(backend, [0, 1], loop=loop)), len(epochs_run)

    monkeypatch.setattr(Draws, "order", order)
    whole, all_epochs = run()
    # A checkpoint falls due every third epoch.
    clock = type("Clock", (), {"monotonic": count(step=10).__next__})
    monkeypatch.setattr("crosswire.models.loop.time", clock)
    with pytest.raises(KeyboardInterrupt):
        run(epochs_survived)
    resumed, later_epochs = run()
    np.testing.assert_equal(resumed, whole)
    assert 0 <= epochs_survived + later_epochs - all_epochs < 3
    assert all_epochs < 210 and not folder.exists()
