"""Layers in a row, and the step of back-propagation that trains every such network here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from crosswire.compute.backend import Array, Backend, Objective, Unit, softplus
from crosswire.models.draws import Draws
from crosswire.models.optimisers import Optimiser


class Layer(NamedTuple):
    weights: Array  # (S, inputs, outputs)
    bias: Array  # (S, outputs)
    activation: Unit
    transposed: bool = False  # stored as (S, outputs, inputs), as a decoder is

    @property
    def matrix(self) -> Array:
        return self.weights.mT if self.transposed else self.weights


@dataclass
class Network:
    """One network for each of S seeds. Signals are (S or 1, samples, units)."""

    backend: Backend
    layers: list[Layer]

    @classmethod
    def initial(cls, draws: Draws, widths: Sequence[int], hidden: Unit, output: Unit) -> Self:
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
        """The first seed's network as host arrays, under keys that start with `name`."""
        first = {f"{name}/{key}": self.backend.host(v[:1]) for key, v in self.values().items()}
        return {f"{name}/activations": np.array([each.activation for each in self.layers]), **first}

    def values(self) -> dict[str, Array]:
        """What training moves."""
        return {
            f"{depth}/{name}": value
            for depth, layer in enumerate(self.layers)
            for name, value in (("weights", layer.weights), ("bias", layer.bias))
        }

    def __call__(self, inputs: Array, gates: Sequence[Array | None] = ()) -> Array:
        return self._forward(inputs, gates)[2]

    def loss(
        self,
        inputs: Array,
        targets: Array,
        objective: Objective,
        gates: Sequence[Array | None] = (),
    ) -> Array:
        """(S, samples): each sample's loss, summed over units."""
        signals, _, outputs = self._forward(inputs, gates)
        return self._loss(signals[-1], outputs, targets, objective)

    def step(
        self,
        inputs: Array,
        targets: Array,
        objective: Objective,
        gates: Sequence[Array | None],
        optimiser: Optimiser,
        rate: Array,
        total: Array | None = None,
    ) -> None:
        """Descend the gradient of a batch's mean loss, and add the batch's loss to `total`.

        `gates` multiply the inputs of the first layers, to mask them or to drop them out.
        """
        signals, slopes, outputs = self._forward(inputs, gates, with_slopes=True)
        # A delta is the loss's gradient with respect to a layer's sums.
        deltas = [self._output_delta(outputs, slopes[-1], targets, objective)]
        if total is not None:
            total += self._loss(signals[-1], outputs, targets, objective).sum(-1)
        for layer, slope in zip(self.layers[:0:-1], slopes[-2::-1], strict=True):
            arriving = self.backend.dense(deltas[0], layer.matrix.mT)
            deltas.insert(0, arriving if slope is None else arriving * slope)

        self._descend(signals, deltas, optimiser, optimiser.begin_step(rate))

    def _output_delta(
        self, outputs: Array, slope: Array | None, targets: Array, objective: Objective
    ) -> Array:
        if objective == "softmax":
            return softmax(self.backend, outputs) - targets
        delta = 2 * (outputs - targets) if objective == "squared" else outputs - targets
        return delta if slope is None or objective == "cross_entropy" else delta * slope

    def _forward(
        self, signal: Array, gates: Sequence[Array | None], with_slopes: bool = False
    ) -> tuple[list[Array], list[Array], Array]:
        """What enters each layer, the slope of what leaves it (None for 1), and the outputs."""
        signals: list[Array] = []
        slopes: list[Array] = []
        for depth, layer in enumerate(self.layers):
            if depth < len(gates) and gates[depth] is not None:
                signal = signal * gates[depth]
                if slopes:
                    slopes[-1] = gates[depth] if slopes[-1] is None else slopes[-1] * gates[depth]
            signals.append(signal)
            signal, slope = self._activate(layer, signal, with_slopes)
            slopes += [slope] * with_slopes
        return signals, slopes, signal

    def _activate(self, layer: Layer, inputs: Array, with_slope: bool) -> tuple[Array, Array]:
        if layer.activation == "gelu":
            return self.backend.dense_gelu(inputs, layer.matrix, layer.bias)
        outputs = self.backend.dense(inputs, layer.matrix, layer.bias, layer.activation)
        if not with_slope or layer.activation == "linear":
            return outputs, None
        if layer.activation == "sigmoid":
            return outputs, outputs * (1 - outputs)
        return outputs, (outputs > 0).astype(np.float32)

    def _loss(self, signal: Array, outputs: Array, targets: Array, objective: Objective) -> Array:
        xp, top = self.backend.xp, self.layers[-1]
        if objective in ("squared", "half_squared"):
            return squared_errors(outputs, targets) / (1 if objective == "squared" else 2)
        if objective == "softmax":
            sums = outputs - outputs.max(-1, keepdims=True)
            return xp.log(xp.exp(sums).sum(-1)) - (targets * sums).sum(-1)
        # From the sums, since a sigmoid rounds to 1.
        sums = self.backend.dense(signal, top.matrix, top.bias)
        return (softplus(xp, sums) - targets * sums).sum(-1)

    def _descend(
        self, signals: Sequence[Array], deltas: Sequence[Array], optimiser: Optimiser, rate: Array
    ) -> None:
        uses: dict[int, list[tuple[Layer, Array, Array]]] = {}
        for use in zip(self.layers, signals, deltas, strict=True):
            uses.setdefault(id(use[0].weights), []).append(use)
        for (layer, signal, delta), *tied in uses.values():
            if tied:  # an encoder that is its own decoder gets the sum of both gradients
                ((decoder, code, output_delta),) = tied
                optimiser.descend(layer.weights, (signal, delta), rate, (output_delta, -code))
                optimiser.descend_bias(layer.bias, delta, rate)
                optimiser.descend_bias(decoder.bias, output_delta, rate)
            elif layer.transposed:
                optimiser.descend(layer.weights, (delta, signal), rate, input_bias=layer.bias)
            else:
                optimiser.descend(layer.weights, (signal, delta), rate, output_bias=layer.bias)


def softmax(backend: Backend, sums: Array) -> Array:
    powers = backend.xp.exp(sums - sums.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def squared_errors(outputs: Array, targets: Array) -> Array:
    """For each sample, summed over units."""
    differences = outputs - targets
    return (differences * differences).sum(-1)
