"""crosswire's own models, on the device that `device: auto` chooses."""

from typing import Any

import numpy as np

from benchmarks.peers import CORRUPTION, DECAY, DEEP_DECAY, MOMENTUM, RATE
from crosswire import compute
from crosswire.learners.stack import Stack
from crosswire.models import rbm
from crosswire.models.draws import Draws
from crosswire.models.learner import Design, Epoch, Examples
from crosswire.models.optimisers import Momentum
from crosswire.models.schedules import WHOLE, Turn
from crosswire.settings.training import TrainingSettings

backend = compute.select("auto")
array = backend.xp.asarray


def wait() -> None:
    backend.host(backend.xp.zeros(1))


class Autoencoder:
    def __init__(self, seeds: int, inputs: int, hidden: int, linear: bool, tied: bool) -> None:
        settings = TrainingSettings(hidden=hidden, tied=tied, corruption=CORRUPTION, init_gain=0.25)
        output = "linear" if linear else "sigmoid"
        stack = Stack(backend, Design(settings, "layerwise", (*range(seeds),), (inputs,), output))
        self.model, self.optimiser = stack.layers[0], stack.optimisers[0]
        self.keys, self.encode = backend.keys(range(seeds)), self.model.encode

    def train(self, data: Any, order: Any) -> None:
        rows = order.reshape(len(order), -1)
        self.model.train(data, rows, self.keys, order.shape[2], RATE, self.optimiser)


class Deep:
    def __init__(self, seeds: int, widths: list[int]) -> None:
        self.seeds, self.widths, self.stack = (*range(seeds),), widths, None
        self.keys = backend.keys(self.seeds)

    def train(self, data: Any, order: Any) -> None:
        """Every call must pass the same `data`, in batches of the same size."""
        if self.stack is None:
            settings = TrainingSettings(
                schedules="joint",
                hidden=self.widths[1:],
                activation="gelu",
                optimiser="adam",
                batch_size=order.shape[2],
                corruption=CORRUPTION,
                weight_decay=DEEP_DECAY,
            )
            design = Design(settings, "joint", self.seeds, (self.widths[0],), "linear")
            self.stack, self.examples = Stack(backend, design), Examples(data)
        turn = Turn("joint", WHOLE, 0, RATE)
        self.stack.train(Epoch(turn, self.examples, order.reshape(len(order), -1), self.keys))


class RBM:
    def __init__(self, seeds: int, visible: int, hidden: int) -> None:
        self.draws, self.run = Draws(backend, range(seeds)), None
        self.model = rbm.RBM.initial(self.draws, visible, hidden)

    def train(self, data: Any, order: Any) -> None:
        """Every call must pass the same `data`."""
        if self.run is None:
            optimiser = Momentum(backend, self.model.values(), MOMENTUM, DECAY)
            self.run = backend.loop(lambda b: self.model.step(data, b, optimiser), order.shape[2])
        self.run(order.reshape(len(order), -1), self.draws.keys(), np.float32(RATE))
