"""The weights that each arm starts from, and the training without labels that makes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crosswire import storage
from crosswire.compute.backend import Backend
from crosswire.compute.randomness import address_generator
from crosswire.data.generated import with_covariance_of
from crosswire.data.layout import Layout
from crosswire.data.rows import Rows
from crosswire.models.learner import BUFFER, Design, chunks, create
from crosswire.models.loop import State, TrainingLoop, prefixed, under
from crosswire.models.schedules import phase_turns
from crosswire.models.trainer import Trainer, examples, with_room_for
from crosswire.settings.training import JOINT, TrainingSettings
from crosswire.worth.sources import compressed_bits
from crosswire.worth.target import Target, centre_and_units

MEMORY_ADVICE = "Lower worth.repeats_per_job, worth.amounts or worth.source_updates."
STRETCHES = 10  # the parts of a run, between which its rate falls
_SECOND_SEEDS = 1_000_000
_KIND = "set of starts"


class Start(NamedTuple):
    arm: str
    repeat: int
    seed: int  # of its order and its masks
    state: State  # without the axis of seeds


def for_a_run(settings: TrainingSettings, updates: int, rows: int) -> TrainingSettings:
    """A short run warms up for a tenth of its length, and a batch holds no row twice."""
    warmup, batch = min(settings.warmup_steps, updates // 10), min(settings.batch_size, rows)
    return settings.model_copy(update={"warmup_steps": warmup, "batch_size": batch})


def at_once(backend: Backend, state: State) -> int:
    """How many models with this state train side by side."""
    return max(1, backend.working_bytes // (4 * sum(array.nbytes for array in state.values())))


@dataclass(frozen=True)
class Pretraining:
    """Every start gets the same `updates`, however many rows it has."""

    backend: Backend
    settings: TrainingSettings
    updates: int
    spread: float
    loop: TrainingLoop

    @property
    def most_rows(self) -> int:
        return self.updates * self.settings.batch_size

    def save_source(self, rows: Rows, layout: Layout, repeats: range, path: Path) -> None:
        centre, units = centre_and_units(rows, layout)
        rows = (rows - centre) / units
        arms = {
            "source": self._trained("source", rows, layout, repeats),
            "statistics": self._trained("statistics", with_covariance_of(rows), layout, repeats),
        }
        _save(path, arms, {"source_rows": len(rows), "compressed_bits": compressed_bits(rows)})

    def save_own_kind(self, target: Target, repeats: range, path: Path) -> None:
        states = []
        for repeat in repeats:
            rows = target.own_kind(repeat, self.most_rows)
            centre, units = centre_and_units(rows, target.layout)
            states += self._trained("own_kind", (rows - centre) / units, target.layout, [repeat])
        _save(path, {"own_kind": states}, {})

    def _trained(self, arm: str, rows: Rows, layout: Layout, seeds: Sequence[int]) -> list[State]:
        backend, schedule = self.backend, str(self.settings.schedules[0])
        settings = for_a_run(self.settings, self.updates, len(rows))
        design = Design(settings, schedule, tuple(seeds[:1]), layout.shape, "linear")
        train, states = examples(backend, rows * np.float32(self.spread)), list[State]()
        turns = phase_turns(settings, schedule, range(STRETCHES), 0)
        visits = self.updates // STRETCHES * settings.batch_size
        for part in chunks(len(seeds), at_once(backend, create(backend, design).learned())):
            learner = create(backend, replace(design, seeds=tuple(seeds[part])))
            losses, one_row = {schedule: with_room_for(turns, learner)}, examples(backend, rows[:1])
            trainer = Trainer({schedule: learner}, losses, train, one_row, visits)
            trainer.run(f"Pre-training {arm}", turns, self.loop)
            states += _apart(learner.learned())
        return states


def load_starts(
    backend: Backend,
    path: Path,
    settings: TrainingSettings,
    target: Target,
    repeats: range,
    second_fresh: bool,
) -> tuple[list[Start], dict[str, Any]]:
    """The arms that come of the networks in `path`, and the facts about their source."""
    arrays, facts = storage.load(path, _KIND)
    trained = {arm: _apart(under(arm, arrays)) for arm in facts.pop("arms")}

    def fresh(seed: int) -> State:
        design = Design(settings, JOINT, (seed,), target.layout.shape, "linear", target.classes)
        return _apart(create(backend, design).learned())[0]

    starts = []
    for index, repeat in enumerate(repeats):
        states = {arm: each[index] for arm, each in trained.items()}
        if "source" in states:
            states["shuffled"] = shuffled(states["source"], repeat)
        else:
            states = {"fresh": {}} | states
        # A classifier on top starts alike in every arm.
        untrained = fresh(repeat)
        starts += [Start(arm, repeat, repeat, untrained | state) for arm, state in states.items()]
        if second_fresh and "fresh" in states:
            seed = _SECOND_SEEDS + repeat
            starts.append(Start("second_fresh", repeat, seed, fresh(seed)))
    return starts, facts


def shuffled(state: State, seed: int) -> State:
    """Each array's values in a random order: their distribution stays, and their pattern goes."""
    return {
        name: values
        if name.startswith(BUFFER)
        else address_generator(seed, "shuffle", name).permuted(values)
        for name, values in state.items()
    }


def stacked(states: Sequence[State]) -> State:
    return {name: np.stack([state[name] for state in states]) for name in states[0]}


def _apart(state: State) -> list[State]:
    return [dict(zip(state, arrays, strict=True)) for arrays in zip(*state.values(), strict=True)]


def _save(path: Path, arms: Mapping[str, Sequence[State]], facts: Mapping[str, Any]) -> None:
    arrays = {n: a for arm, each in arms.items() for n, a in prefixed(arm, stacked(each)).items()}
    storage.save(path, _KIND, arrays, {"arms": list(arms), **facts})
