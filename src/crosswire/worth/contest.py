"""Trains and scores the runs that a search asks for, many side by side."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crosswire.compute.backend import Array, Backend
from crosswire.compute.randomness import address_generator
from crosswire.models.learner import BUFFER, Design, Epoch, Examples, Learner, chunks, create
from crosswire.models.loop import State
from crosswire.models.schedules import WHOLE, Turn
from crosswire.settings.training import JOINT, TrainingSettings
from crosswire.worth.labels import brier_scores, mistakes
from crosswire.worth.search import FACTORS, Entry, Trial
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
        self._order = cache(order_of_visits)
        self._kinds = np.empty(0)  # of the rows that were last trained on
        self._leaders: dict[int, tuple[Trial, State]] = {}  # each start's best run, and its weights

    def values(self, points: ArrayLike) -> NDArray[np.float64]:
        """(points, 3): the rate, the scale of the starting weights, and the spread of the rows."""
        steps = np.asarray(points)[:, : len(FACTORS)]
        return np.asarray(self.centre * np.power(list(FACTORS.values()), steps))

    def __call__(self, updates: int, entries: Sequence[Entry]) -> NDArray[np.float64]:
        """The validation error of each entry after so many updates."""
        errors = np.empty(len(entries))
        for places, learner in self._trained(updates, entries):
            own = [entries[place] for place in places]
            errors[places] = self._errors(learner, self.valid, own)
            learned = cache(learner.learned)
            for index, ((start, point), error) in enumerate(zip(own, errors[places], strict=True)):
                if error < (
                    self._leaders[start][0].valid_error if start in self._leaders else np.inf
                ):
                    state = {name: values[[index]] for name, values in learned().items()}
                    self._leaders[start] = Trial(start, updates, point, error), state
        return errors

    def test_error(self, trial: Trial) -> float:
        """A run is repeated if its weights were not kept, as when the search was resumed."""
        entries, (leader, state) = (
            [Entry(trial.start, trial.point)],
            self._leaders.get(trial.start, (None, {})),
        )
        if leader and leader[:3] == trial[:3]:
            learner = self._learner(trial.updates, entries, state)
        else:
            ((_, learner),) = self._trained(trial.updates, entries)
        return float(self._errors(learner, self.test, entries)[0])

    def _trained(
        self, updates: int, entries: Sequence[Entry]
    ) -> Iterator[tuple[list[int], Learner]]:
        """Learners for as many entries as train side by side, and the places of those."""
        size = at_once(self.backend, self.starts[0].state)
        for masked in (0, 1):
            alike = [place for place, entry in enumerate(entries) if entry.point[-1] == masked]
            for part in chunks(len(alike), size):
                own = [entries[place] for place in alike[part]]
                learner = self._learner(updates, own, self._scaled_starts(own))
                if updates:
                    self._train(learner, updates, own)
                yield alike[part], learner

    def _scaled_starts(self, entries: Sequence[Entry]) -> dict[str, Array]:
        starts, points = zip(*entries, strict=True)
        picks, scales = (
            self.backend.array(starts, np.intp),
            self.backend.array(self.values(points)[:, 1]),
        )
        state = {name: values[picks] for name, values in self.states.items()}
        for name, values in state.items():
            if values.ndim > 2 and not name.startswith(BUFFER):  # weights, and not biases
                values *= scales.reshape(-1, *[1] * (values.ndim - 1))
        return state

    def _learner(self, updates: int, entries: Sequence[Entry], state: State) -> Learner:
        """For entries that all have masks, or none of which has."""
        settings = for_a_run(self.settings, updates, self.amount)
        if not entries[0].point[-1]:
            settings = settings.model_copy(update={"corruption": (0,)})
        seeds, shape = tuple(self.starts[e.start].seed for e in entries), self.target.layout.shape
        design = Design(settings, JOINT, seeds, shape, "linear", self.target.classes, blank=True)
        return create(self.backend, design, state)

    def _owners_and_values(self, entries: Sequence[Entry]) -> tuple[Any, Any, Any]:
        """For each entry: the number of its sample, its rate and its spread."""
        starts, points = zip(*entries, strict=True)
        rates, _, spreads = self.values(points).T
        return self.owners[list(starts)], rates, spreads

    @np.errstate(over="ignore", invalid="ignore")
    def _train(self, learner: Learner, updates: int, entries: Sequence[Entry]) -> None:
        backend, seeds, batch = self.backend, learner.design.seeds, learner.settings.batch_size
        owners, rates, spreads = self._owners_and_values(entries)
        # Runs of one repeat and spread share their rows, which lie end to end with the others'.
        kinds, kind = np.unique(np.stack([owners, spreads], 1), axis=0, return_inverse=True)
        if not np.array_equal(kinds, self._kinds):
            picks, factors = (
                backend.array(kinds[:, 0], np.intp),
                backend.array(kinds[:, 1, None, None]),
            )
            parts = self.train.rows[picks] * factors, self.train.labels[picks]
            self._examples = Examples(
                *(part.reshape(1, len(kinds) * self.amount, -1) for part in parts)
            )
            self._kinds = kinds
        distinct, seed = np.unique(seeds, return_inverse=True)
        orders = [self._order(each, self.amount, updates * batch) for each in distinct.tolist()]
        order = backend.array(orders, np.int32)[backend.array(seed, np.intp)]
        order += backend.array(kind.reshape(-1, 1) * self.amount, np.int32)
        for number, steps in enumerate(chunks(updates, -(-updates // STRETCHES))):
            fall = 1 - steps.start / updates if self.settings.falling_rate else 1
            visits = order[:, steps.start * batch : steps.stop * batch]
            keys = backend.keys(seeds, "worth", number)
            turn = Turn(JOINT, WHOLE, number, rates * fall)
            learner.train(Epoch(turn, self._examples, visits, keys))

    @np.errstate(over="ignore", invalid="ignore")
    def _errors(
        self, learner: Learner, parts: _Parts, entries: Sequence[Entry]
    ) -> NDArray[np.float64]:
        backend, (owners, _, spreads) = self.backend, self._owners_and_values(entries)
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


def order_of_visits(seed: int, rows: int, visits: int) -> NDArray[np.int32]:
    passes = np.tile(np.arange(rows, dtype=np.int32), (-(-visits // rows), 1))
    return address_generator(seed, "worth order").permuted(passes, axis=1).ravel()[:visits]
