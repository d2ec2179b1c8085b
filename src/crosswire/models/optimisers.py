"""Optimisers. Each has a state for the arrays that it moves, and a rule that moves them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from crosswire.compute.backend import Array, Backend, Moments, Parameter

Pair = tuple[Array, Array]  # (S, batch, inputs) and (S, batch, outputs)
Arrays = Sequence[Array]  # a value and its moments, or nothing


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
        biases = map(self.with_moments, (input_bias, output_bias))
        self._move(self.with_moments(weights), pair, rate, self.decay, minus, *biases)

    def descend_bias(self, bias: Array, deltas: Array, rate: Array) -> None:
        """Take a step against the batch's mean of `deltas`."""
        # A bias is the weights of an input that is always one.
        as_weights = [array[:, None] for array in self.with_moments(bias)]
        ones = self.backend.xp.ones((*deltas.shape[:2], 1), np.float32)
        self._move(as_weights, (ones, deltas), rate, 0)

    def with_moments(self, value: Array | None) -> Arrays:
        return [] if value is None else [value, *self._moments[id(value)]]

    @abstractmethod
    def _move(
        self,
        weights: Arrays,
        pair: Pair,
        rate: Array,
        decay: float,
        minus: Pair | None = None,
        input_bias: Arrays = (),
        output_bias: Arrays = (),
    ) -> None: ...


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

    def _move(
        self,
        weights: Arrays,
        pair: Pair,
        rate: Array,
        decay: float,
        minus: Pair | None = None,
        input_bias: Arrays = (),
        output_bias: Arrays = (),
    ) -> None:
        self.backend.descend(
            Parameter(*weights),
            *pair,
            rate,
            minus=minus,
            input_bias=Parameter(*input_bias) if input_bias else None,
            output_bias=Parameter(*output_bias) if output_bias else None,
            momentum=self.momentum,
            decay=decay,
        )


class Adam(Optimiser):
    @property
    def moments(self) -> tuple[str, ...]:
        return "mean", "square"

    def begin_step(self, rate: Array) -> Array:
        if not self.warmup:
            self.steps += 1
        return super().begin_step(rate)

    def _move(
        self,
        weights: Arrays,
        pair: Pair,
        rate: Array,
        decay: float,
        minus: Pair | None = None,
        input_bias: Arrays = (),
        output_bias: Arrays = (),
    ) -> None:
        self.backend.descend_adam(
            Moments(*weights),
            *pair,
            rate,
            self.steps,
            minus=minus,
            input_bias=Moments(*input_bias) if input_bias else None,
            output_bias=Moments(*output_bias) if output_bias else None,
            decay=decay,
        )
