"""An RBM's log-likelihood: exact where it is small, and otherwise by annealed importance sampling.

Annealing runs between the machine and a base model whose units are independent, with the data's
means. Forward, it tends to overrate the likelihood. In reverse, from each row, it tends to
underrate it. Each function takes a machine of one seed.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit, logsumexp

from crosswire.compute.backend import AnnealedRBM, Array, softplus
from crosswire.models.learner import chunks
from crosswire.models.rbm import RBM
from crosswire.models.step_source import source_digest

# `steps_digest()` when the fused kernel was last shown to agree with the steps, as in masked.py.
FUSED_FOR = "aa8f06d03d66"
MOST_EXACT_UNITS = 24
_VALUES_AT_ONCE = 1 << 18
_RAREST = 1e-3  # a base model that rules a value out could never reach a row that has it


def exact_log_partition(machine: RBM) -> float:
    """The sum over every state of the hidden units, or of binary visible ones if they are fewer."""
    backend, (_, visible, hidden) = machine.backend, machine.weights.shape
    if not machine.gaussian and visible < hidden:
        machine = RBM(backend, machine.weights.mT, machine.hidden_bias, machine.visible_bias)
        visible, hidden = hidden, visible
    parts = []
    for span in chunks(2**hidden, max(1, _VALUES_AT_ONCE // visible)):
        states = backend.array(
            np.arange(span.start, span.stop)[None, :, None] >> np.arange(hidden) & 1
        )
        sums = backend.dense(states, machine.weights.mT, machine.visible_bias)
        own = (states * machine.hidden_bias).sum(-1, dtype=np.float64)
        terms = _log_normalisers(machine, sums, machine.visible_bias[:, None])
        parts.append(logsumexp(backend.host(own + terms)))
    return float(logsumexp(parts))


def enumerated_units(machine: RBM) -> int:
    _, visible, hidden = machine.weights.shape
    return int(hidden if machine.gaussian else min(visible, hidden))


def base_bias(machine: RBM, means: NDArray[Any]) -> NDArray[Any]:
    """The visible biases with which a machine without weights has these means."""
    return means if machine.gaussian else np.asarray(logit(np.clip(means, _RAREST, 1 - _RAREST)))


class Annealing:
    """`means` are those of the training rows, and `keys` come from `Backend.keys`."""

    def __init__(self, machine: RBM, means: NDArray[Any], keys: Array, steps: int) -> None:
        self.machine, self.backend, self.keys = machine, machine.backend, keys
        self.base = self.backend.array(base_bias(machine, means))[None]
        self.heats = np.linspace(0, 1, steps + 1, dtype=np.float32)
        terms = _log_normalisers(machine, self.base, self.base)
        self.log_base = float(terms[0]) + machine.weights.shape[2] * np.log(2)

    def log_partition(self, chains: int) -> float:
        keys = self.backend.row_keys(self.keys, chains)
        start = self._visible(
            self.base + self.backend.xp.zeros((1, chains, 1), np.float32), keys, 0
        )
        return float(
            self.log_base + logsumexp(self._log_weights(start, self.heats)) - np.log(chains)
        )

    def reverse_log_likelihoods(self, rows: Array, chains: int) -> NDArray[np.float64]:
        """For (1, samples, visible) rows, each from `chains` runs of its own."""
        found = []
        for span in chunks(rows.shape[1], max(1, _VALUES_AT_ONCE // rows.shape[2] // chains)):
            starts = self.backend.xp.repeat(rows[:, span], chains, axis=1)
            weights = self._log_weights(starts, self.heats[::-1], span.start * chains)
            found.append(logsumexp(weights.reshape(-1, chains), axis=1) - np.log(chains))
        energies = self.backend.host(self.machine.free_energy(rows)[0])
        return np.asarray(np.concatenate(found) - energies - self.log_base)

    def _log_weights(self, visible: Array, heats: Array, first: int = 0) -> NDArray[np.float64]:
        """For each chain, the log of its estimate of the last model's sum over the first's."""
        machine, backend = self.machine, self.backend
        keys = backend.row_keys(self.keys, first + visible.shape[1], first)
        shift = machine.visible_bias - self.base
        if not machine.gaussian and steps_digest() == FUSED_FOR:
            fused = AnnealedRBM(machine.weights, machine.hidden_bias, self.base, shift)
            if (weights := backend.fused_annealing(fused, visible, keys, heats)) is not None:
                return weights
        return self._steps(visible, keys, heats, shift)

    def _steps(
        self, visible: Array, keys: Array, heats: Array, shift: Array
    ) -> NDArray[np.float64]:
        machine, backend, xp = self.machine, self.backend, self.backend.xp
        total = xp.zeros(visible.shape[1])
        constant = ((self.base**2 - machine.visible_bias**2) / 2).sum() * machine.gaussian
        for step, (before, heat) in enumerate(pairwise(heats), start=1):
            sums = backend.dense(visible, machine.weights, machine.hidden_bias)
            gains = softplus(xp, heat * sums) - softplus(xp, before * sums)
            total += (gains.sum(-1) + (heat - before) * ((visible * shift).sum(-1) + constant))[0]
            hidden = backend.sample(_sigmoid(xp, heat * sums), keys, 2 * step)
            pulls = backend.dense(hidden, machine.weights.mT, shift)
            visible = self._visible(self.base + heat * pulls, keys, 2 * step + 1)
        return backend.host(total)

    def _visible(self, sums: Array, keys: Array, stream: int) -> Array:
        if self.machine.gaussian:
            return sums + self.backend.normal(keys, sums.shape[-1], stream)
        return self.backend.sample(_sigmoid(self.backend.xp, sums), keys, stream)


def steps_digest() -> str:
    return source_digest((Annealing._steps, Annealing._visible, _sigmoid))


def _log_normalisers(machine: RBM, sums: Array, bias: Array) -> Array:
    """The log of the sum over all visible states, given what their units receive with `bias`."""
    if machine.gaussian:
        terms = (sums**2 - bias**2 + np.float32(np.log(2 * np.pi))) / 2
    else:
        terms = softplus(machine.backend.xp, sums)
    return terms.sum(-1, dtype=np.float64)


def _sigmoid(xp: Any, sums: Array) -> Array:
    return 0.5 + 0.5 * xp.tanh(0.5 * sums)
