"""Optimisers. Each has a state for the arrays that it moves, and a rule that moves them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from crosswire.compute.adam import MEAN_KEPT, SQUARE_KEPT
from crosswire.compute.backend import Array, Backend, Parameter

Pair = tuple[Array, Array]  # (S, batch, inputs) and (S, batch, outputs)


class Optimiser(ABC):
    """Moves the named `values` in place. `decay` acts on weights, and not on biases."""

    def __init__(
        self, backend: Backend, values: Mapping[str, Array], decay: float = 0, warmup: int = 0
    ) -> None:
        self.backend, self.decay, self.warmup = backend, decay, warmup
        # On the device, since a GPU replays steps without their Python.
        self.steps = backend.xp.zeros(len(next(iter(values.values()))), np.float32)
        self.arrays = {"steps": self.steps}
        self._moments: dict[int, list[Array]] = {}
        for name, value in values.items():
            if id(value) not in self._moments:  # tied weights have two names
                moments = {f"{name}.{each}": backend.xp.zeros_like(value) for each in self.moments}
                self._moments[id(value)] = list(moments.values())
                self.arrays |= moments

    @property
    @abstractmethod
    def moments(self) -> tuple[str, ...]:
        """The names of what it keeps for each value."""

    def begin_step(self, rate: Array) -> Array:
        """The rate of the step that now begins, which rises linearly through the warm-up."""
        if not self.warmup:
            return rate
        self.steps += 1
        return rate * self.backend.xp.minimum(self.steps / np.float32(self.warmup), 1)

    @abstractmethod
    def descend(
        self,
        weights: Array,
        pair: Pair,
        rate: Array,
        minus: Pair | None = None,
        input_bias: Array | None = None,
        output_bias: Array | None = None,
    ) -> None:
        """Take a step against the gradient that `Backend.descend` makes of these arguments."""

    @abstractmethod
    def descend_bias(self, bias: Array, deltas: Array, rate: Array) -> None:
        """Take a step against the batch's mean of `deltas`."""


class Momentum(Optimiser):
    """Stochastic gradient descent, which is plain if `momentum` is 0."""

    def __init__(
        self,
        backend: Backend,
        values: Mapping[str, Array],
        momentum: float = 0,
        decay: float = 0,
        warmup: int = 0,
    ) -> None:
        self.momentum = momentum
        super().__init__(backend, values, decay, warmup)

    @property
    def moments(self) -> tuple[str, ...]:
        return ("velocity",) if self.momentum else ()

    def descend(
        self,
        weights: Array,
        pair: Pair,
        rate: Array,
        minus: Pair | None = None,
        input_bias: Array | None = None,
        output_bias: Array | None = None,
    ) -> None:
        self.backend.descend(
            self._parameter(weights),
            *pair,
            rate,
            minus=minus,
            input_bias=None if input_bias is None else self._parameter(input_bias),
            output_bias=None if output_bias is None else self._parameter(output_bias),
            momentum=self.momentum,
            decay=self.decay,
        )

    def descend_bias(self, bias: Array, deltas: Array, rate: Array) -> None:
        # A bias is the weights of an input that is always one.
        as_weights = Parameter(*(array[:, None] for array in self._parameter(bias).arrays))
        ones = self.backend.xp.ones((*deltas.shape[:2], 1), np.float32)
        self.backend.descend(as_weights, ones, deltas, rate, momentum=self.momentum)

    def _parameter(self, value: Array) -> Parameter:
        return Parameter(value, *self._moments[id(value)])


class Adam(Optimiser):
    @property
    def moments(self) -> tuple[str, ...]:
        return "mean", "square"

    def begin_step(self, rate: Array) -> Array:
        if not self.warmup:
            self.steps += 1
        rate = super().begin_step(rate)
        self._rate = rate / (1 - MEAN_KEPT**self.steps)
        self._unbias = 1 / self.backend.xp.sqrt(1 - SQUARE_KEPT**self.steps)
        return rate

    def descend(
        self,
        weights: Array,
        pair: Pair,
        rate: Array,
        minus: Pair | None = None,
        input_bias: Array | None = None,
        output_bias: Array | None = None,
    ) -> None:
        gradient = self.backend.mean_outer(*pair)
        if minus:
            gradient -= self.backend.mean_outer(*minus)
        self._move(weights, gradient, 1 - rate * np.float32(self.decay))
        for side, bias in enumerate((input_bias, output_bias)):
            if bias is not None:
                self.descend_bias(bias, pair[side] - minus[side] if minus else pair[side], rate)

    def descend_bias(self, bias: Array, deltas: Array, rate: Array) -> None:
        self._move(bias, deltas.mean(1), self.backend.xp.ones_like(rate))

    def _move(self, value: Array, gradient: Array, kept: Array) -> None:
        arrays = (value, *self._moments[id(value)], gradient)
        self.backend.adam(arrays, (kept, self._rate, self._unbias))
