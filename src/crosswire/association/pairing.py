"""Paired examples for each repeat. Labels decide what is paired; no model ever sees one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from crosswire.association.senses import Kind, Sense
from crosswire.association.templates import TEMPLATES
from crosswire.compute.backend import Array
from crosswire.data.digits import Digits
from crosswire.errors import InputError
from crosswire.models.draws import Draws
from crosswire.settings.association import Examples, NoiseSettings, SensesSettings, SpeechSettings

Pairs = Sequence[Sequence[int]]


class Splits(NamedTuple):
    """One channel's (S, samples, units) examples. Sample i shows the channel's digit i % digits."""

    test: Array
    valid: Array
    train: Array


@dataclass
class Pairing:
    senses: list[Sense]
    digits: NDArray[np.int64]  # (pair, channel)
    splits: list[Splits]  # by channel

    @property
    def train(self) -> list[Array]:
        return [channel.train for channel in self.splits]

    @property
    def valid(self) -> list[Array]:
        return [channel.valid for channel in self.splits]

    def trained_on(self, train: Sequence[Array]) -> Self:
        splits = [own._replace(train=rows) for own, rows in zip(self.splits, train, strict=True)]
        return replace(self, splits=splits)


def pair_written(written: Digits, pairs: Pairs, counts: Examples, draws: Draws) -> Pairing:
    """Each repeat draws its own three splits from the images that the judge never saw."""
    digits = np.array(pairs)
    splits = [_draw(written, column, counts, draws, "images") for column in digits.T]
    return Pairing(_lettered(pairs, "writing", written.pictures), digits, splits)


def pair_templates(pairs: Pairs, settings: NoiseSettings, draws: Draws) -> Pairing:
    """Copies of the templates with a share of their bits flipped, in every channel and split."""
    digits = np.array(pairs)
    splits = [_noisy(column, settings.examples, settings.flipped, draws) for column in digits.T]
    return Pairing(_lettered(pairs, "template", TEMPLATES), digits, splits)


def three_senses(
    spoken: Digits, written: Digits, settings: SensesSettings, draws: Draws
) -> Pairing:
    """A written digit, a noisy template and a recording of it."""
    digits, counts = np.unique(spoken.labels).astype(np.int64), settings.examples
    senses = [
        Sense("image", "writing", written.pictures.shape[1:]),
        Sense("template", "template", TEMPLATES.shape[1:]),
        Sense("speech", "speech", spoken.pictures.shape[1:]),
    ]
    splits = [
        _draw(written, digits, counts, draws, "images"),
        _noisy(digits, counts, settings.flipped, draws),
        _draw(spoken, digits, counts, draws, "recordings"),
    ]
    return Pairing(senses, np.column_stack([digits] * len(senses)), splits)


def pair_spoken(
    spoken: Digits, written: Digits, settings: SpeechSettings, new_speaker: bool, draws: Draws
) -> Pairing:
    """Recordings with images of their digits.

    With `new_speaker`, a repeat is tested on one speaker and trained on the others.
    """
    digits = np.unique(spoken.labels).astype(np.int64)
    tested = [held_out_speaker(spoken, seed) for seed in draws.seeds] if new_speaker else None
    senses = [
        Sense("speech", "speech", spoken.pictures.shape[1:]),
        Sense("image", "writing", written.pictures.shape[1:]),
    ]
    counts, copies = settings.examples, settings.images_per_recording
    heard = _draw(spoken, digits, counts, draws, "recordings", tested)
    more = counts.model_copy(update={"train": copies * counts.train})
    splits = [
        heard._replace(train=draws.backend.xp.tile(heard.train, (1, copies, 1))),
        _draw(written, digits, more, draws, "images"),
    ]
    return Pairing(senses, np.column_stack([digits, digits]), splits)


def held_out_speaker(spoken: Digits, repeat: int) -> str:
    """The speakers take turns, in alphabetical order."""
    speakers = np.unique(spoken.speakers)
    return str(speakers[repeat % len(speakers)])


def _noisy(digits: NDArray[np.int64], counts: Examples, flipped: float, draws: Draws) -> Splits:
    def copies(split: str) -> Array:
        chosen = np.tile(digits, getattr(counts, split))
        clean = TEMPLATES[chosen].reshape(len(chosen), -1)
        generators = draws.at("noise", split, *digits).generators()
        flips = np.array([rng.random(clean.shape) < flipped for rng in generators])
        return draws.backend.array(abs(clean - flips))

    return Splits(*map(copies, Splits._fields))


def _lettered(pairs: Pairs, kind: Kind, pictures: NDArray[np.generic]) -> list[Sense]:
    return [Sense(name, kind, pictures.shape[1:]) for name in ascii_uppercase[: len(pairs[0])]]


def _draw(
    source: Digits,
    digits: NDArray[np.int64],
    counts: Examples,
    draws: Draws,
    what: str,
    tested: Sequence[str] | None = None,
) -> Splits:
    """Test and validation examples are drawn first, so they do not depend on `counts.train`."""
    total = counts.test + counts.valid + counts.train
    chosen = np.empty((len(draws.seeds), total, len(digits)), np.intp)

    def first(
        found: NDArray[np.intp], count: int, digit: int, speaker: str = ""
    ) -> NDArray[np.intp]:
        if len(found) < count:
            raise InputError(
                f"Too few {what} of digit {digit}{f' when testing on {speaker}' * bool(speaker)}: "
                f"the splits need {count:,}, and {len(found):,} are left beside the judge's. "
                f"Lower `examples` (now {counts}) or use a larger source."
            )
        return found[:count]

    for column, digit in enumerate(digits):
        pool = np.flatnonzero((source.labels == digit) & ~source.for_judge)
        for repeat, rng in enumerate(draws.at(what, digit).generators()):
            found = rng.permutation(pool)
            if tested:
                new = source.speakers[found] == tested[repeat]
                test = first(found[new], counts.test, digit, tested[repeat])
                rest = first(found[~new], total - counts.test, digit, tested[repeat])
                found = np.concatenate([test, rest])
            chosen[repeat, :, column] = first(found, total, digit)

    parts = np.split(chosen, [counts.test, counts.test + counts.valid], axis=1)
    return Splits(*(draws.backend.array(source.rows(p.reshape(len(p), -1))) for p in parts))
