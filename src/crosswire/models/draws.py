"""The randomness of stacked repeats, at one address."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from crosswire.compute.backend import Array, Backend
from crosswire.compute.randomness import address_generator
from crosswire.errors import InputError
from crosswire.models.loop import TrainingLoop


@dataclass(frozen=True)
class Draws:
    """Each draw depends on its seed and its address alone, not on the repeats beside it."""

    backend: Backend
    seeds: Sequence[int]
    address: tuple[int | str, ...] = ()
    loop: TrainingLoop = field(default_factory=TrainingLoop)

    @property
    def label(self) -> str:
        """The address in words, which names the model being trained."""
        return " ".join(map(str, self.address))

    def at(self, *address: int | str) -> Self:
        return replace(self, address=(*self.address, *address))

    def generators(self) -> list[np.random.Generator]:
        return [address_generator(seed, *self.address) for seed in self.seeds]

    def keys(self) -> Array:
        """(S,) keys for the back end's primitives."""
        return self.backend.keys(self.seeds, *self.address)

    def order(self, samples: int) -> Array:
        """(S, samples): a permutation for each seed."""
        return self.backend.array([rng.permutation(samples) for rng in self.generators()], np.int32)

    def weights(self, inputs: int, outputs: int, spread: float) -> Array:
        """(S, inputs, outputs), normal around zero."""
        draws = [rng.standard_normal((inputs, outputs), np.float32) for rng in self.generators()]
        return self.backend.array(np.stack(draws) * np.float32(spread))

    def zeros(self, *shape: int) -> Array:
        return self.backend.xp.zeros((len(self.seeds), *shape), np.float32)

    def require_finite(self, weights: Array, learning_rate: float) -> None:
        if not self.backend.xp.isfinite(weights).all():
            raise InputError(
                f"Training {self.label} diverged at learning rate {learning_rate:g}. Lower it."
            )
