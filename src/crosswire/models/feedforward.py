"""Feed-forward networks, trained by back-propagation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from crosswire.compute.backend import Activation, Array, Backend, Batch, Parameter
from crosswire.models.draws import Draws
from crosswire.settings.association import FitSettings

# `cross_entropy` needs sigmoid outputs, and `softmax` linear ones. `squared` is half the square.
Loss = Literal["squared", "cross_entropy", "softmax"]
# Given (S, samples, units) inputs, (S,) keys and a strength, a random variant of every input.
Distortion = Callable[[Array, Array, float], Array]


class Layer(NamedTuple):
    weights: Array  # (S, inputs, outputs)
    bias: Array  # (S, outputs)
    activation: Activation


class Task(NamedTuple):
    """What to learn. `train` and `valid` are (inputs, targets), each (S, samples, units)."""

    loss: Loss
    train: tuple[Array, Array]
    valid: tuple[Array, Array] | None = None
    distort: Distortion | None = None


@dataclass
class Network:
    """One network for each of S repeats."""

    backend: Backend
    layers: list[Layer]

    @classmethod
    def initial(
        cls, draws: Draws, widths: Sequence[int], hidden: Activation, output: Activation
    ) -> Self:
        """Weights scaled so that the signal neither fades nor grows with depth."""
        layers, gain = [], 1.0
        for depth, (inputs, outputs) in enumerate(pairwise(widths), 1):
            last = depth == len(widths) - 1
            spread = (1.0 if last else gain) / np.sqrt(inputs)
            weights = draws.at("weights", depth).weights(inputs, outputs, spread)
            layers.append(Layer(weights, draws.zeros(outputs), output if last else hidden))
            gain = 4.0 if hidden == "sigmoid" else np.sqrt(2)
        return cls(draws.backend, layers)

    @classmethod
    def from_arrays(cls, backend: Backend, arrays: Mapping[str, NDArray[Any]], name: str) -> Self:
        layers = [
            Layer(
                backend.array(arrays[f"{name}/{depth}/weights"]),
                backend.array(arrays[f"{name}/{depth}/bias"]),
                activation,
            )
            for depth, activation in enumerate(arrays[f"{name}/activations"].tolist())
        ]
        return cls(backend, layers)

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        """The first repeat's network as host arrays, under keys that start with `name`."""
        arrays = {f"{name}/activations": np.array([layer.activation for layer in self.layers])}
        for depth, layer in enumerate(self.layers):
            arrays[f"{name}/{depth}/weights"] = self.backend.host(layer.weights[:1])
            arrays[f"{name}/{depth}/bias"] = self.backend.host(layer.bias[:1])
        return arrays

    def __call__(self, inputs: Array) -> Array:
        for layer in self.layers:
            inputs = self.backend.dense(inputs, *layer)
        return inputs

    def loss(self, inputs: Array, targets: Array, loss: Loss) -> Array:
        """(S,): the loss, summed over units and averaged over samples."""
        xp = self.backend.xp
        if loss == "squared":
            return ((self(inputs) - targets) ** 2).sum(-1).mean(-1) / 2
        *lower, top = self.layers
        sums = Network(self.backend, [*lower, top._replace(activation="linear")])(inputs)
        if loss == "softmax":
            sums -= sums.max(-1, keepdims=True)
            normaliser = xp.log(xp.exp(sums).sum(-1))
        else:
            normaliser = (xp.maximum(sums, 0) + xp.log1p(xp.exp(-abs(sums)))).sum(-1)
        return (normaliser - (targets * sums).sum(-1)).mean(-1)

    def fit(self, task: Task, settings: FitSettings, draws: Draws) -> Self:
        """Train in place."""
        clean, targets = task.train
        distort = task.distort if settings.distortion else None
        inputs = clean.copy() if distort else clean
        parameters = [
            [Parameter(value, self.backend.xp.zeros_like(value)) for value in layer[:2]]
            for layer in self.layers
        ]
        step = self._step(parameters, inputs, targets, task.loss, settings)
        run_epoch = self.backend.loop(step, settings.batch_size)
        stopping = _Stopping(self, task, settings.patience) if settings.patience else None
        state = [array for layer in parameters for each in layer for array in each.arrays]
        state += stopping.arrays if stopping else []
        for epoch in draws.epochs(draws.label, range(settings.epochs), state):
            # No `break`: a checkpoint takes a training for finished when its epochs have run out.
            if stopping and stopping.all_done:
                continue
            now = draws.at("epoch", epoch)
            if distort:
                inputs[...] = distort(clean, now.at("distortion").keys(), settings.distortion)
            rate = settings.learning_rate * (1 if stopping else 1 - epoch / settings.epochs)
            run_epoch(now.order(inputs.shape[1]), now.keys(), rate)
            if stopping:
                stopping.review()
        draws.require_finite(self.layers[-1].weights, settings.learning_rate)
        if stopping:
            self.layers = stopping.best
        return self

    def _step(
        self,
        parameters: list[list[Parameter]],
        inputs: Array,
        targets: Array,
        loss: Loss,
        settings: FitSettings,
    ) -> Callable[[Batch], None]:
        backend, xp = self.backend, self.backend.xp
        kept = np.float32(1 - settings.dropout)

        def step(batch: Batch) -> None:
            signals, slopes = [backend.take(inputs, batch.rows)], []
            for depth, layer in enumerate(self.layers[:-1]):
                signal = backend.dense(signals[-1], *layer)
                slope = _slope(signal, layer.activation)
                if settings.dropout:
                    draws = backend.uniform(batch.keys, signal.shape[-1], depth)
                    gate = (draws < kept) * (1 / kept)
                    signal, slope = signal * gate, slope * gate
                signals.append(signal)
                slopes.append(slope)

            outputs = backend.dense(signals[-1], *self.layers[-1])
            if loss == "softmax":
                outputs = xp.exp(outputs - outputs.max(-1, keepdims=True))
                outputs /= outputs.sum(-1, keepdims=True)
            delta = outputs - backend.take(targets, batch.rows)
            if loss == "squared":
                delta *= _slope(outputs, self.layers[-1].activation)

            for weights, bias in reversed(parameters):
                below = backend.dense(delta, weights.value.mT) * slopes.pop() if slopes else None
                backend.descend(
                    weights,
                    signals.pop(),
                    delta,
                    batch.rate,
                    output_bias=bias,
                    momentum=settings.momentum,
                )
                delta = below

        return step


def _slope(outputs: Array, activation: Activation) -> Array:
    """The activation's derivative, from its outputs."""
    if activation == "sigmoid":
        return outputs * (1 - outputs)
    return outputs > 0 if activation == "relu" else 1


class _Stopping:
    """Keeps each repeat's best weights, until `patience` epochs pass without better ones."""

    def __init__(self, network: Network, task: Task, patience: int) -> None:
        if task.valid is None:
            raise ValueError("early stopping needs validation data")
        self.network, self.valid, self.loss = network, task.valid, task.loss
        self.patience = patience
        self.best = [Layer(w.copy(), b.copy(), activation) for w, b, activation in network.layers]
        self.lowest = np.full(len(self.best[0].bias), np.inf)
        self.waited = np.zeros(len(self.lowest), int)

    @property
    def arrays(self) -> list[Array]:
        return [self.lowest, self.waited, *(array for layer in self.best for array in layer[:2])]

    @property
    def all_done(self) -> bool:
        return bool((self.waited >= self.patience).all())

    def review(self) -> None:
        losses = self.network.backend.host(self.network.loss(*self.valid, self.loss))
        # A repeat that has run out of patience stays stopped, whatever the others need.
        better = (losses < self.lowest) & (self.waited < self.patience)
        self.lowest[better] = losses[better]
        self.waited[:] = np.where(better, 0, self.waited + 1)
        for repeat in np.flatnonzero(better).tolist():
            for best, layer in zip(self.best, self.network.layers, strict=True):
                best.weights[repeat], best.bias[repeat] = layer.weights[repeat], layer.bias[repeat]
