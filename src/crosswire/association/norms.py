"""What a memory makes of the validation examples, by which a new cue is judged."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from crosswire.compute.backend import Array
from crosswire.models.matching import unit
from crosswire.models.memory import Memory

_QUANTILES = np.linspace(0, 1, 101)
# How far beyond all but 1% of the validation examples a cue may lie: its error as a factor, and its
# energy in their range. A cue that is cleaner than any of them has a lower energy, and is welcome.
_HARDEST, _BELOW, _ABOVE = 1.25, 2, 0.25
_FEWEST_FOR_A_BLANK = 16  # fewer values may all be equal by chance


class Norms(NamedTuple):
    """Each has a row for each channel."""

    errors: NDArray[Any]  # quantiles of the error with which a channel rebuilds its own input
    energies: NDArray[Any]  # quantiles of the free energy in its first RBM
    agreements: NDArray[Any]  # quantiles of `_agreement`, when the channel is the only cue
    means: NDArray[Any]  # of its code, padded with zeros

    @classmethod
    def of(cls, memory: Memory, valid: Sequence[Array]) -> Self:
        """For the first repeat."""
        host, channels = memory.top.backend.host, range(len(valid))
        means = np.zeros((len(valid), max(each.width for each in memory.channels)), np.float32)
        for own, channel in enumerate(memory.channels):
            means[own, : channel.width] = host(channel.encode(valid[own]))[0].mean(0)
        errors = [_errors(memory, own, valid[own]) for own in channels]
        energies = [_energies(memory, own, valid[own]) for own in channels]
        agreements = [_agreement(memory, means, {own: valid[own]}) for own in channels]
        found = [np.quantile(each, _QUANTILES, axis=1).T for each in (errors, energies, agreements)]
        return cls(found[0], found[1], found[2], means)

    def familiar(self, memory: Memory, cues: Mapping[int, Array]) -> NDArray[np.bool_]:
        """Whether each cue has about the error and the free energy of the examples."""
        found = []
        for own, cue in cues.items():
            (low, high), rows = self.energies[own][[1, -2]], memory.top.backend.host(cue)[0]
            place = (_energies(memory, own, cue) - low) / max(high - low, 1e-30)
            found += [place >= -_BELOW, place <= 1 + _ABOVE]
            found.append(_errors(memory, own, cue) <= _HARDEST * self.errors[own][-2])
            found.append((np.ptp(rows, axis=1) > 0) | (rows.shape[1] < _FEWEST_FOR_A_BLANK))
        return np.asarray(np.all(found, axis=0))

    def confidence(self, memory: Memory, cues: Mapping[int, Array]) -> NDArray[np.float64]:
        """The share of validation cues whose recall agrees with them less; 0 if unfamiliar."""
        if len(cues) == len(memory.channels):  # nothing is recalled, so each cue is held to itself
            shares = [self.confidence(memory, {own: cue}) for own, cue in cues.items()]
            return np.asarray(np.mean(shares, axis=0) * self.familiar(memory, cues))
        usual = self.agreements[list(cues)].mean(0)
        shares = np.interp(_agreement(memory, self.means, cues), usual, _QUANTILES)
        return np.asarray(shares * self.familiar(memory, cues))


def _errors(memory: Memory, own: int, rows: Array) -> NDArray[Any]:
    channel = memory.channels[own]
    differences = (channel.generate(channel.encode(rows)) - rows) / channel.spread
    return np.asarray(memory.top.backend.host((differences * differences).mean(-1))[0])


def _energies(memory: Memory, own: int, rows: Array) -> NDArray[Any]:
    channel = memory.channels[own]
    energies = channel.rbms[0].free_energy(channel.standardise(rows))
    return np.asarray(memory.top.backend.host(energies)[0])


def _agreement(memory: Memory, means: NDArray[Any], cues: Mapping[int, Array]) -> NDArray[Any]:
    """The cosine between each cue's code and that of what its recall would recall in turn."""
    backend, cosines = memory.top.backend, []
    others = (target for target in range(len(memory.channels)) if target not in cues)
    recalled = {target: memory.recall_from(cues, target) for target in others}
    for own, cue in cues.items():
        channel = memory.channels[own]
        mean = backend.array(means[own, : channel.width])
        there, back = (
            unit(channel.encode(x) - mean) for x in (cue, memory.recall_from(recalled, own))
        )
        cosines.append(backend.host((there * back).sum(-1))[0])
    return np.asarray(np.mean(cosines, axis=0))
