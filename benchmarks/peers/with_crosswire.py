"""crosswire's own models, on the device that `device: auto` chooses."""

from typing import Any

import numpy as np

from benchmarks.peers import CORRUPTION, DECAY, MOMENTUM, RATE
from crosswire import compute
from crosswire.models import rbm
from crosswire.models.draws import Draws
from crosswire.models.stack import Stack, initial_weights
from crosswire.settings.association import RBMSettings
from crosswire.settings.transfer import TrainingSettings

backend = compute.select("auto")
array = backend.xp.asarray


def wait() -> None:
    backend.host(backend.xp.zeros(1))


class Autoencoder:
    def __init__(self, seeds: int, inputs: int, hidden: int, linear: bool, tied: bool) -> None:
        settings = TrainingSettings(hidden=hidden, tied=tied, corruption=CORRUPTION, init_gain=0.25)
        weights = initial_weights(inputs, settings, range(seeds))
        output = "linear" if linear else "sigmoid"
        (self.model,) = Stack.from_weights(backend, weights, settings, output, range(seeds)).layers
        self.keys, self.encode = backend.keys(range(seeds)), self.model.encode

    def train(self, data: Any, order: Any) -> None:
        self.model.train_epoch(data, order.reshape(len(order), -1), self.keys, order.shape[2], RATE)


class RBM:
    def __init__(self, seeds: int, visible: int, hidden: int) -> None:
        self.draws, self.run = Draws(backend, range(seeds)), None
        self.model = rbm.RBM.initial(self.draws, visible, hidden)

    def train(self, data: Any, order: Any) -> None:
        """Every call must pass the same `data`."""
        if self.run is None:
            settings = RBMSettings(
                epochs=1,
                learning_rate=RATE,
                batch_size=order.shape[2],
                momentum=MOMENTUM,
                weight_decay=DECAY,
            )
            self.run, _ = self.model.epoch_loop(data, settings, self.draws)
        self.run(order.reshape(len(order), -1), self.draws.keys(), np.float32(RATE))
