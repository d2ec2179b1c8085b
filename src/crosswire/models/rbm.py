"""Restricted Boltzmann machines, trained by contrastive divergence (Hinton, 2002).

With hidden units h in {0, 1}, the energy is -a.v - b.h - v.W.h for binary visible units v, and
|v - a|^2 / 2 - b.h - v.W.h for Gaussian ones, which expect standardised data.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

from crosswire.compute.backend import Activation, Array, Backend, Batch
from crosswire.errors import InputError
from crosswire.models.draws import Draws
from crosswire.models.loop import InPlace
from crosswire.models.optimisers import Momentum, Optimiser
from crosswire.settings.memory import RBMSettings

INITIAL_SPREAD = 0.01
_WIDEST_AT_FULL_RATE = 1024


def rate_for_width(rate: float, visible: int) -> float:
    """A step moves a hidden unit's sum in proportion to its inputs, so wide rows need low rates."""
    return rate * min(1, _WIDEST_AT_FULL_RATE / visible)


@dataclass
class RBM:
    """One machine for each of S repeats. States are (S, batch, units)."""

    VALUES: ClassVar = ("weights", "visible_bias", "hidden_bias")

    backend: Backend
    weights: Array  # (S, visible, hidden)
    visible_bias: Array  # (S, visible)
    hidden_bias: Array  # (S, hidden)
    gaussian: bool = False
    gaussian_hidden: bool = False  # for a stack's linear code; it only trains

    @classmethod
    def initial(cls, draws: Draws, visible: int, hidden: int, gaussian: bool = False) -> Self:
        weights = draws.at("weights").weights(visible, hidden, INITIAL_SPREAD)
        return cls(draws.backend, weights, draws.zeros(visible), draws.zeros(hidden), gaussian)

    def values(self) -> dict[str, Array]:
        """What training moves."""
        return {name: getattr(self, name) for name in self.VALUES}

    def hidden(self, visible: Array) -> Array:
        """P(h = 1 | v)."""
        activation: Activation = "linear" if self.gaussian_hidden else "sigmoid"
        return self.backend.dense(visible, self.weights, self.hidden_bias, activation)

    def visible(self, hidden: Array) -> Array:
        """The mean of v given h."""
        activation: Activation = "linear" if self.gaussian else "sigmoid"
        return self.backend.dense(hidden, self.weights.mT, self.visible_bias, activation)

    def sample_hidden(self, visible: Array, keys: Array, stream: int = 0) -> tuple[Array, Array]:
        """P(h = 1 | v), and a draw from it."""
        if self.gaussian_hidden:
            mean = self.hidden(visible)
            return mean, mean + self.backend.normal(keys, mean.shape[-1], stream)
        return self.backend.dense_sample(visible, self.weights, self.hidden_bias, keys, stream)

    def sample_visible(self, hidden: Array, keys: Array, stream: int = 0) -> Array:
        if self.gaussian:
            mean = self.visible(hidden)
            return mean + self.backend.normal(keys, mean.shape[-1], stream)
        return self.backend.dense_sample(hidden, self.weights.mT, self.visible_bias, keys, stream)[
            1
        ]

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
        values = self.values()
        optimiser = Momentum(self.backend, values, settings.momentum, settings.weight_decay)
        state = values | optimiser.arrays
        if settings.persistent:
            size = min(settings.batch_size, data.shape[1])
            state["chains"] = draws.zeros(size, self.weights.shape[2])
        run_epoch = self.backend.loop(
            lambda batch: self.step(
                data, batch, optimiser, settings.gibbs_steps, state.get("chains")
            ),
            settings.batch_size,
        )

        def take(epoch: int) -> None:
            now = draws.at("epoch", epoch)
            rate = settings.learning_rate * (1 - settings.falling_rate * epoch / settings.epochs)
            run_epoch(now.order(data.shape[1]), now.keys(), rate)

        draws.loop.run(draws.label, InPlace(self.backend, state), range(settings.epochs), take)
        draws.require_finite(self.weights, settings.learning_rate)
        return self

    def step(
        self,
        data: Array,
        batch: Batch,
        optimiser: Optimiser,
        gibbs_steps: int = 1,
        chains: Array | None = None,
    ) -> None:
        """Lower the energy of a batch, and raise that of what the machine dreams up."""
        seen = self.backend.take(data, batch.rows)
        positive, start = self.sample_hidden(seen, batch.keys)
        own_chains = None if chains is None else chains[:, : seen.shape[1]]
        dreamt = self._dream(start, batch.keys, gibbs_steps, own_chains)
        rate, biases = optimiser.begin_step(batch.rate), (self.visible_bias, self.hidden_bias)
        optimiser.descend(self.weights, dreamt, rate, (seen, positive), *biases)

    def _dream(
        self, state: Array, keys: Array, steps: int, chains: Array | None
    ) -> tuple[Array, Array]:
        """Visible and hidden units after `steps` of Gibbs sampling, from `chains` if it has any."""
        if chains is not None:
            state = chains.copy()
        for k in range(1, steps):
            _, state = self.sample_hidden(
                self.sample_visible(state, keys, 2 * k + 1), keys, 2 * k + 2
            )
        if chains is None:
            # The chain ends here, so means serve: they are less noisy than draws.
            visible = self.visible(state)
            return visible, self.hidden(visible)
        visible = self.sample_visible(state, keys, 1)
        hidden, chains[...] = self.sample_hidden(visible, keys, 2)
        return visible, hidden

    def check(self, data: Array) -> None:
        """Refuse data that the visible units cannot take."""
        low, high = float(data.min()), float(data.max())
        if not self.gaussian and not 0 <= low <= high <= 1:
            raise InputError(
                f"Binary visible units need inputs in [0, 1], but these run from {low:g} to "
                f"{high:g}. Scale them, or standardise them and use Gaussian units."
            )
