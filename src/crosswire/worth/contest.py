"""Trains and scores the runs that a search asks for, many side by side."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crosswire.compute.backend import Array, Backend
from crosswire.compute.randomness import address_generator
from crosswire.models.learner import BUFFER, Design, Epoch, Examples, Learner, chunks, create
from crosswire.models.schedules import WHOLE, Turn
from crosswire.settings.training import JOINT, TrainingSettings
from crosswire.worth.labels import brier_scores, mistakes
from crosswire.worth.search import FACTORS, Entry
from crosswire.worth.starts import STRETCHES, Start, at_once, for_a_run, stacked
from crosswire.worth.target import Part, Sample, Target

_ROWS_SCORED_AT_ONCE = 256


class _Parts(NamedTuple):
    """One part of every repeat's sample, padded to one length."""

    rows: Array  # (repeats, samples, values)
    labels: Array  # (repeats, samples, classes), one-hot
    weights: Array  # (repeats, samples): each row's share of the mean, and 0 for padding


class Contest:
    """Some starts on one amount of a target. `samples` has that of each repeat."""

    def __init__(
        self,
        backend: Backend,
        settings: TrainingSettings,
        spread: float,
        target: Target,
        samples: Mapping[int, Sample],
        starts: Sequence[Start],
    ) -> None:
        self.backend, self.settings, self.target, self.starts = backend, settings, target, starts
        self.centre = np.array([settings.learning_rate[0], 1, spread])
        self.owners = np.array([list(samples).index(start.repeat) for start in starts])
        *parts, units = zip(*samples.values(), strict=True)
        self.train, self.valid, self.test = map(self._on_device, parts)
        self.units, self.amount = backend.array(np.stack(units)), self.train.rows.shape[1]
        self.states = {n: backend.array(a) for n, a in stacked([s.state for s in starts]).items()}
        self._order = cache(_order)

    def values(self, points: ArrayLike) -> NDArray[np.float64]:
        """(points, 3): the rate, the scale of the starting weights, and the spread of the rows."""
        steps = np.asarray(points)[:, : len(FACTORS)]
        return np.asarray(self.centre * np.power(list(FACTORS.values()), steps))

    def __call__(
        self, updates: int, entries: Sequence[Entry], lowest: Array
    ) -> NDArray[np.float64]:
        size, errors = at_once(self.backend, self.starts[0].state), np.empty((len(entries), 2))
        settings = for_a_run(self.settings, updates, self.amount)
        for masked, own in enumerate([settings.model_copy(update={"corruption": (0,)}), settings]):
            alike = [place for place, entry in enumerate(entries) if entry.point[-1] == masked]
            for part in chunks(len(alike), size):
                with np.errstate(over="ignore", invalid="ignore"):
                    some = [entries[place] for place in alike[part]]
                    errors[alike[part]] = self._run(own, updates, some, lowest)
        return errors

    def _run(
        self, settings: TrainingSettings, updates: int, entries: Sequence[Entry], lowest: Array
    ) -> NDArray[np.float64]:
        starts, points = map(np.array, zip(*entries, strict=True))
        (rates, scales, spreads), owners = self.values(points).T, self.owners[starts]
        learner = self._learner(settings, starts, scales)
        if updates:
            self._train(learner, updates, owners, rates, spreads)
        valid = self._errors(learner, self.valid, owners, spreads)
        np.fmin.at(lowest, starts, valid)
        test, leads = np.full(len(entries), np.nan), valid <= lowest[starts]
        if leads.any():
            test[leads] = self._errors(learner, self.test, owners, spreads)[leads]
        return np.stack([valid, test], 1)

    def _learner(
        self, settings: TrainingSettings, starts: NDArray[np.intp], scales: Array
    ) -> Learner:
        backend, seeds = self.backend, tuple(self.starts[start].seed for start in starts)
        shape = self.target.layout.shape
        design = Design(settings, JOINT, seeds, shape, "linear", self.target.classes, blank=True)
        picks, scales, state = backend.array(starts, np.intp), backend.array(scales), {}
        for name, values in self.states.items():
            state[name] = values[picks]
            if values.ndim > 2 and not name.startswith(BUFFER):  # weights, and not biases
                state[name] *= scales.reshape(-1, *[1] * (values.ndim - 1))
        return create(backend, design, state)

    def _train(
        self, learner: Learner, updates: int, owners: Array, rates: Array, spreads: Array
    ) -> None:
        backend, seeds, batch = self.backend, learner.design.seeds, learner.settings.batch_size
        # Runs of one repeat and spread share their rows, which lie end to end with the others'.
        kinds, kind = np.unique(np.stack([owners, spreads], 1), axis=0, return_inverse=True)
        picks, factors = backend.array(kinds[:, 0], np.intp), backend.array(kinds[:, 1, None, None])
        parts = self.train.rows[picks] * factors, self.train.labels[picks]
        train = Examples(*(part.reshape(1, len(kinds) * self.amount, -1) for part in parts))
        distinct, seed = np.unique(seeds, return_inverse=True)
        orders = [self._order(each, self.amount, updates * batch) for each in distinct.tolist()]
        order = backend.array(orders, np.int32)[backend.array(seed, np.intp)]
        order += backend.array(kind.reshape(-1, 1) * self.amount, np.int32)
        for number, steps in enumerate(chunks(updates, -(-updates // STRETCHES))):
            fall = 1 - steps.start / updates if self.settings.falling_rate else 1
            visits = order[:, steps.start * batch : steps.stop * batch]
            keys = backend.keys(seeds, "worth", number)
            learner.train(Epoch(Turn(JOINT, WHOLE, number, rates * fall), train, visits, keys))

    def _errors(
        self, learner: Learner, parts: _Parts, owners: Array, spreads: Array
    ) -> NDArray[np.float64]:
        backend = self.backend
        picks, factors = backend.array(owners, np.intp), backend.array(spreads[:, None, None])
        total: Array = 0
        for span in chunks(parts.rows.shape[1], _ROWS_SCORED_AT_ONCE):
            rows, labels, weights = (part[:, span][picks] for part in parts)
            rows *= factors
            if not self.target.classes:
                units = self.units[picks][:, None] / factors
                differences = (learner.decode(learner.encode(rows)) - rows) * units
                errors = (differences * differences).sum(-1)[None]
            elif parts is self.valid:
                errors = backend.xp.stack(brier_scores(learner.probabilities(rows), labels))
            else:
                errors = mistakes(learner.probabilities(rows), labels)[None]
            total = total + (errors * weights).sum(-1, dtype=np.float64)
        return np.asarray(backend.host(total).min(0))

    def _on_device(self, parts: Sequence[Part]) -> _Parts:
        shape = len(parts), max(len(part.rows) for part in parts)
        rows = np.zeros((*shape, parts[0].rows.shape[1]), np.float32)
        labels, weights = np.zeros((*shape, self.target.classes or 1)), np.zeros(shape)
        for repeat, part in enumerate(parts):
            real = np.arange(len(part.rows))
            rows[repeat, real], weights[repeat, real] = part.rows, 1 / len(real)
            labels[repeat, real, part.labels] = 1
        return _Parts(*(self.backend.array(np.asarray(a)) for a in (rows, labels, weights)))


def _order(seed: int, rows: int, visits: int) -> NDArray[np.int32]:
    passes = np.tile(np.arange(rows, dtype=np.int32), (-(-visits // rows), 1))
    return address_generator(seed, "worth order").permuted(passes, axis=1).ravel()[:visits]
