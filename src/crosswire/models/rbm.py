"""Restricted Boltzmann machines, trained by contrastive divergence (Hinton, 2002).

With hidden units h in {0, 1}, the energy is -a.v - b.h - v.W.h for binary visible units v, and
|v - a|^2 / 2 - b.h - v.W.h for Gaussian ones, which expect standardised data.
"""

from dataclasses import dataclass
from typing import Self

from crosswire.compute.backend import Activation, Array, Backend, Batch, Loop, Parameter
from crosswire.errors import InputError
from crosswire.models.draws import Draws
from crosswire.settings.association import RBMSettings

INITIAL_SPREAD = 0.01


@dataclass
class RBM:
    """One machine for each of S repeats. States are (S, batch, units)."""

    backend: Backend
    weights: Array  # (S, visible, hidden)
    visible_bias: Array  # (S, visible)
    hidden_bias: Array  # (S, hidden)
    gaussian: bool = False

    @classmethod
    def initial(cls, draws: Draws, visible: int, hidden: int, gaussian: bool = False) -> Self:
        weights = draws.at("weights").weights(visible, hidden, INITIAL_SPREAD)
        return cls(draws.backend, weights, draws.zeros(visible), draws.zeros(hidden), gaussian)

    def hidden(self, visible: Array) -> Array:
        """P(h = 1 | v)."""
        return self.backend.dense(visible, self.weights, self.hidden_bias, "sigmoid")

    def visible(self, hidden: Array) -> Array:
        """The mean of v given h."""
        activation: Activation = "linear" if self.gaussian else "sigmoid"
        return self.backend.dense(hidden, self.weights.mT, self.visible_bias, activation)

    def sample_hidden(self, visible: Array, keys: Array, stream: int = 0) -> tuple[Array, Array]:
        """P(h = 1 | v), and a draw from it."""
        return self.backend.dense_sample(visible, self.weights, self.hidden_bias, keys, stream)

    def sample_visible(self, hidden: Array, keys: Array, stream: int = 0) -> Array:
        mean = self.visible(hidden)
        if self.gaussian:
            return mean + self.backend.normal(keys, mean.shape[-1], stream)
        return self.backend.sample(mean, keys, stream)

    def gibbs(self, visible: Array, keys: Array, steps: int = 1) -> Array:
        """A draw of the visible units after `steps` rounds of block Gibbs sampling."""
        for step in range(steps):
            _, hidden = self.sample_hidden(visible, keys, 2 * step)
            visible = self.sample_visible(hidden, keys, 2 * step + 1)
        return visible

    def free_energy(self, visible: Array) -> Array:
        """(S, batch): -log of the sum over h of exp(-energy)."""
        bias = self.visible_bias[:, None]
        own = (visible - bias) ** 2 / 2 if self.gaussian else -visible * bias
        sums = self.backend.dense(visible, self.weights, self.hidden_bias)
        return own.sum(-1) - self.backend.xp.logaddexp(0, sums).sum(-1)

    def fit(self, data: Array, settings: RBMSettings, draws: Draws) -> Self:
        """Train in place on `data`, which is (S or 1, samples, visible), by CD-k or PCD."""
        self.check(data)
        run_epoch, state = self.epoch_loop(data, settings, draws)
        for epoch in draws.epochs(draws.label, range(settings.epochs), state):
            now = draws.at("epoch", epoch)
            run_epoch(now.order(data.shape[1]), now.keys(), settings.learning_rate)
        draws.require_finite(self.weights, settings.learning_rate)
        return self

    def epoch_loop(
        self, data: Array, settings: RBMSettings, draws: Draws
    ) -> tuple[Loop, list[Array]]:
        """A function that trains one epoch, and the arrays that it changes."""
        backend, xp = self.backend, self.backend.xp
        weights, visible_bias, hidden_bias = (
            Parameter(value, xp.zeros_like(value) if settings.momentum else None)
            for value in (self.weights, self.visible_bias, self.hidden_bias)
        )
        chains = draws.zeros(min(settings.batch_size, data.shape[1]), self.weights.shape[2])

        def step(batch: Batch) -> None:
            seen = backend.take(data, batch.rows)
            positive, state = self.sample_hidden(seen, batch.keys)
            if settings.persistent:
                state = chains[:, : seen.shape[1]].copy()
            for k in range(1, settings.gibbs_steps):
                fantasy = self.sample_visible(state, batch.keys, 2 * k + 1)
                _, state = self.sample_hidden(fantasy, batch.keys, 2 * k + 2)
            if settings.persistent:
                fantasy = self.sample_visible(state, batch.keys, 1)
                negative, chains[:, : seen.shape[1]] = self.sample_hidden(fantasy, batch.keys, 2)
            else:
                # The chain ends here, so means serve: they are less noisy than draws.
                fantasy = self.visible(state)
                negative = self.hidden(fantasy)
            backend.descend(
                weights,
                fantasy,
                negative,
                batch.rate,
                minus=(seen, positive),
                input_bias=visible_bias,
                output_bias=hidden_bias,
                momentum=settings.momentum,
                decay=settings.weight_decay,
            )

        changed = [*weights.arrays, *visible_bias.arrays, *hidden_bias.arrays, chains]
        return backend.loop(step, settings.batch_size), changed

    def check(self, data: Array) -> None:
        """Refuse data that the visible units cannot take."""
        low, high = float(data.min()), float(data.max())
        if not self.gaussian and not 0 <= low <= high <= 1:
            raise InputError(
                f"Binary visible units need inputs in [0, 1], but these run from {low:g} to "
                f"{high:g}. Scale them, or standardise them and use Gaussian units."
            )
