"""Trains a network to give its targets from masked inputs, in a fused kernel where there is one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crosswire.compute.backend import (
    OBJECTIVES,
    Array,
    Backend,
    Backpropagation,
    Batch,
    Descent,
    FusedLayer,
    Objective,
)
from crosswire.models.network import Layer, Network, softmax, squared_errors
from crosswire.models.optimisers import Adam, Momentum, Optimiser
from crosswire.models.step_source import source_digest

# `step_digest()` when the fused kernels were last shown to agree with the step. After an edit to
# the step they are not used, until they are brought in line and this is renewed.
FUSED_FOR = "593c621e6afd"

# From an epoch's order, keys and rate, as for `Backend.loop`, to each seed's summed loss.
Epochs = Callable[[Array, Array, ArrayLike], Array]


def masks(backend: Backend, keys: Array, units: int, share: float, stream: int = 0) -> Array | None:
    """Gates that zero each of a layer's inputs with probability `share`."""
    return backend.uniform(keys, units, stream) >= np.float32(share) if share else None


@dataclass(frozen=True)
class MaskedTraining:
    network: Network
    corruptions: Sequence[float]  # of what enters each of the first layers
    objective: Objective
    optimiser: Optimiser
    data: Array  # (S or 1, samples, inputs)
    targets: Array

    def step(self, batch: Batch, total: Array) -> None:
        backend, layers = self.network.backend, self.network.layers
        inputs = backend.take(self.data, batch.rows)
        targets = inputs if self.targets is self.data else backend.take(self.targets, batch.rows)
        gates = [
            masks(backend, batch.keys, layers[depth].matrix.shape[1], share, depth)
            for depth, share in enumerate(self.corruptions)
        ]
        self.network.step(inputs, targets, self.objective, gates, self.optimiser, batch.rate, total)

    def epochs(self, batch_size: int) -> Epochs:
        """Keep the result for all the epochs, as that of `Backend.loop`."""
        backend = self.network.backend
        total = backend.xp.zeros(len(self.optimiser.steps))
        fused = backend.fused_loop(self._fused(total), batch_size) if self.may_be_fused else None
        loop = fused or backend.loop(partial(self.step, total=total), batch_size)

        def run(order: Array, keys: Array, rate: ArrayLike) -> Array:
            total[...] = 0
            loop(order, keys, rate)
            return total.copy()

        return run

    @property
    def may_be_fused(self) -> bool:
        """Whether the step is still the one that the fused kernels were written for."""
        known = type(self.optimiser) in (Momentum, Adam) and self.objective in OBJECTIVES
        return known and step_digest() == FUSED_FOR

    def _fused(self, total: Array) -> Backpropagation:
        optimiser, moved = self.optimiser, self.optimiser.with_moments
        layers = [
            FusedLayer(
                moved(layer.weights),
                moved(layer.bias),
                layer.activation,
                layer.transposed,
                share or 0,
            )
            for layer, share in zip_longest(self.network.layers, self.corruptions)
        ]
        momentum = optimiser.momentum if isinstance(optimiser, Momentum) else 0
        counts = isinstance(optimiser, Adam) or optimiser.warmup > 0
        descent = Descent(optimiser.steps, counts, optimiser.warmup, momentum, optimiser.decay)
        return Backpropagation(layers, descent, self.objective, self.data, self.targets, total)


def step_functions() -> tuple[Any, ...]:
    """Everything above the back end that a step runs."""
    return (
        *(MaskedTraining.step, masks, Layer.matrix.fget, softmax, squared_errors),  # type: ignore[attr-defined]
        *(Network.step, Network._forward, Network._activate, Network._loss, Network._descend),
        *(Network._output_delta, Optimiser.descend, Optimiser.descend_bias, Optimiser.with_moments),
        *(Momentum.begin_step, Momentum._move, Adam.begin_step, Adam._move),
    )


def step_digest() -> str:
    return source_digest(step_functions())
