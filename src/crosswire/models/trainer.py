"""Takes learners through a phase's turns on one data set, and records their losses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosswire.compute.backend import Backend
from crosswire.compute.randomness import address_generator
from crosswire.errors import InputError
from crosswire.models.learner import BUFFER, Design, Epoch, Examples, Learner, create
from crosswire.models.loop import State, TrainingLoop, prefixed, under
from crosswire.models.schedules import WHOLE, Turn, phase_turns
from crosswire.murmur import murmur_order

Losses = NDArray[np.float64]  # (seeds, parts, epochs, training | validation)


def examples(backend: Backend, rows: NDArray[Any], labels: NDArray[Any] | None = None) -> Examples:
    """From (samples, units) on the host. `labels` are one-hot."""
    return Examples(*(None if a is None else backend.array(a)[None] for a in (rows, labels)))


def next_phase(backend: Backend, design: Design, learned: State, phase: int) -> Learner:
    """A learner that goes on from `learned`, shrunk and perturbed (Ash and Adams 2020) if asked."""
    shrink, perturb = design.settings.shrink, design.settings.perturb
    if phase and (shrink != 1 or perturb):
        fresh = create(backend, replace(design, draw=(phase,))).learned()
        learned = {
            name: values if name.startswith(BUFFER) else shrink * values + perturb * fresh[name]
            for name, values in learned.items()
        }
    return create(backend, design, learned)


def with_room_for(turns: Sequence[Turn], learner: Learner, before: Losses | None = None) -> Losses:
    """The losses so far, and NaN for the turns to come. The last part is the whole, if trained."""
    parts = {turn.part for turn in turns}
    count = (learner.depth if parts != {WHOLE} else 0) + (WHOLE in parts)
    had = (0, 0) if before is None else before.shape[1:3]
    room = np.maximum(had, (count, 1 + max(turn.epoch for turn in turns)))
    losses = np.full((len(learner.design.seeds), *room, 2), np.nan)
    if before is not None:
        losses[:, : had[0], : had[1]] = before
    return losses


class Trainer:
    """Trains the learner of each schedule. They differ in nothing else.

    An epoch is `epoch_rows` rows, by default all of them. Each goes on where the one before it
    stopped, and epoch number `first_epoch` starts at the first row of the order.
    """

    def __init__(
        self,
        learners: Mapping[str, Learner],
        losses: Mapping[str, Losses],
        train: Examples,
        valid: Examples,
        epoch_rows: int | None = None,
        first_epoch: int = 0,
    ) -> None:
        self.learners, self.losses, self.train, self.valid = learners, losses, train, valid
        first = next(iter(learners.values()))
        self.backend, self.settings, self.seeds = first.backend, first.settings, first.design.seeds
        self.rows, self.first_epoch = train.rows.shape[1], first_epoch
        self.epoch_rows = epoch_rows or self.rows
        self._pass = lru_cache(2)(self._order_of_pass)

    def run(self, label: str, turns: Sequence[Turn], loop: TrainingLoop | None = None) -> None:
        cost = lambda turn: self.learners[turn.schedule].cost(turn.part)  # noqa: E731
        (loop or TrainingLoop()).run(label, self, turns, self.take, cost)

    def take(self, turn: Turn) -> None:
        """Train for one epoch, and note the mean loss along the way and that on `valid` after."""
        learner = self.learners[turn.schedule]
        order = self.backend.array(self.order(turn.epoch), np.int32)
        keys = self.backend.keys(self.seeds, "train", turn.part, turn.epoch)
        with np.errstate(over="ignore", invalid="ignore"):
            training = learner.train(Epoch(turn, self.train, order, keys)) / self.epoch_rows
            validation = learner.loss(turn.part, self.valid)
        losses = np.stack([self.backend.host(training), validation], -1)
        if not np.isfinite(losses).all():
            tuning = turn.part == WHOLE and self.losses[turn.schedule].shape[1] > 1
            raise InputError(
                f"The loss of {'the network' if turn.part == WHOLE else f'layer {turn.part + 1}'} "
                f"became NaN or infinite in its epoch {turn.epoch + 1} at learning rate "
                f"{turn.rate:g}. Lower {'fine_tune_rate' if tuning else 'learning_rate'} for it."
            )
        self.losses[turn.schedule][:, turn.part, turn.epoch] = losses

    def order(self, epoch: int) -> NDArray[np.int32]:
        """(seeds, epoch_rows): the rows that an epoch visits."""
        first, start = divmod((epoch - self.first_epoch) * self.epoch_rows, self.rows)
        passes = range(first, first - (-(start + self.epoch_rows) // self.rows))
        numbers = (self.first_epoch + n if self.settings.reshuffle else None for n in passes)
        return np.hstack(list(map(self._pass, numbers)))[:, start : start + self.epoch_rows]

    def _order_of_pass(self, number: int | None) -> NDArray[np.int32]:
        orders = [
            murmur_order(range(self.rows), seed)
            if number is None
            else address_generator(seed, "order", number).permutation(self.rows)
            for seed in self.seeds
        ]
        return np.array(orders, np.int32)

    def state(self) -> State:
        state = prefixed("losses", {name: losses.copy() for name, losses in self.losses.items()})
        for schedule, learner in self.learners.items():
            state |= prefixed(schedule, learner.state())
        return state

    def restore(self, state: State) -> None:
        for schedule, learner in self.learners.items():
            learner.restore(under(schedule, state))
            self.losses[schedule][...] = state[f"losses.{schedule}"]


def train_phase(
    learner: Learner,
    epochs: range,
    train: Examples,
    valid: Examples | None = None,
    phase: int = 0,
    before: Losses | None = None,
    loop: TrainingLoop | None = None,
) -> Losses:
    """Train one learner for a phase, and return its losses after those `before`."""
    schedule = learner.design.schedule
    turns = phase_turns(learner.settings, schedule, epochs, phase)
    losses = with_room_for(turns, learner, before)
    # Without validation data, one row still shows whether the weights are finite.
    valid = valid or Examples(*(None if part is None else part[:, :1] for part in train))
    trainer = Trainer({schedule: learner}, {schedule: losses}, train, valid, None, epochs.start)
    trainer.run("Training", turns, loop)
    return losses
