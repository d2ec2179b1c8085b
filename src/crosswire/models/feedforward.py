"""Fits a network to pairs of inputs and targets, with dropout, distortion and early stopping."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crosswire.compute.backend import Array, Batch, Objective
from crosswire.models.draws import Draws
from crosswire.models.loop import InPlace, prefixed
from crosswire.models.network import Network
from crosswire.models.optimisers import Momentum
from crosswire.settings.memory import FitSettings

# Given (S, samples, units) inputs, (S,) keys and a strength, a random variant of every input.
Distortion = Callable[[Array, Array, float], Array]


class Task(NamedTuple):
    """What to learn. `train` and `valid` are (inputs, targets), each (S, samples, units)."""

    objective: Objective
    train: tuple[Array, Array]
    valid: tuple[Array, Array] | None = None
    distort: Distortion | None = None


def fit(network: Network, task: Task, settings: FitSettings, draws: Draws) -> Network:
    """Train `network` in place, and return it."""
    backend, (clean, targets) = network.backend, task.train
    distort = task.distort if settings.distortion else None
    inputs, kept = clean.copy() if distort else clean, np.float32(1 - settings.dropout)
    optimiser = Momentum(backend, network.values(), settings.momentum)
    stopping = _Stopping(network, task, settings.patience) if settings.patience else None

    def step(batch: Batch) -> None:
        gates = [
            (backend.uniform(batch.keys, layer.bias.shape[1], depth) < kept) * (1 / kept)
            for depth, layer in enumerate(network.layers[:-1] if settings.dropout else [])
        ]
        examples = backend.take(inputs, batch.rows), backend.take(targets, batch.rows)
        network.step(*examples, task.objective, [None, *gates], optimiser, batch.rate)

    run_epoch = backend.loop(step, settings.batch_size)

    def take(epoch: int) -> None:
        if stopping and stopping.all_done:
            return
        now = draws.at("epoch", epoch)
        if distort:
            inputs[...] = distort(clean, now.at("distortion").keys(), settings.distortion)
        rate = settings.learning_rate * (1 if stopping else 1 - epoch / settings.epochs)
        run_epoch(now.order(inputs.shape[1]), now.keys(), rate)
        if stopping:
            stopping.review()

    state = network.values() | optimiser.arrays | (stopping.arrays if stopping else {})
    draws.loop.run(draws.label, InPlace(backend, state), range(settings.epochs), take)
    draws.require_finite(network.layers[-1].weights, settings.learning_rate)
    if stopping:
        for name, value in network.values().items():
            value[...] = stopping.best[name]
    return network


class _Stopping:
    """Keeps each repeat's best weights, until `patience` epochs pass without better ones."""

    def __init__(self, network: Network, task: Task, patience: int) -> None:
        if task.valid is None:
            raise ValueError("early stopping needs validation data")
        self.network, self.valid, self.objective = network, task.valid, task.objective
        self.patience = patience
        self.best = {name: value.copy() for name, value in network.values().items()}
        self.lowest = np.full(len(network.layers[0].bias), np.inf)
        self.waited = np.zeros(len(self.lowest), int)
        self.arrays = {"lowest": self.lowest, "waited": self.waited, **prefixed("best", self.best)}

    @property
    def all_done(self) -> bool:
        return bool((self.waited >= self.patience).all())

    def review(self) -> None:
        losses = self.network.backend.host(self.network.loss(*self.valid, self.objective).mean(-1))
        # A repeat that has run out of patience stays stopped, whatever the others need.
        better = (losses < self.lowest) & (self.waited < self.patience)
        self.lowest[better] = losses[better]
        self.waited[:] = np.where(better, 0, self.waited + 1)
        for repeat in np.flatnonzero(better).tolist():
            for name, value in self.network.values().items():
                self.best[name][repeat] = value[repeat]
