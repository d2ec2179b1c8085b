"""One job's results: some arms of a target, at every amount, for a block of repeats."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crosswire.compute.backend import Backend
from crosswire.errors import InputError
from crosswire.models.learner import Design, Learner, create
from crosswire.models.loop import TrainingLoop
from crosswire.settings.training import JOINT, TrainingSettings
from crosswire.settings.worth import SearchSettings
from crosswire.tidy import write_csv
from crosswire.worth.contest import Contest
from crosswire.worth.linear import best_linear, best_logistic
from crosswire.worth.search import FACTORS, Search, chosen
from crosswire.worth.starts import MEMORY_ADVICE, Start, load_starts, stacked
from crosswire.worth.target import Sample, Target

Row = dict[str, Any]


@dataclass(frozen=True)
class Arms:
    backend: Backend
    settings: TrainingSettings
    spread: float
    target: Target
    amounts: Sequence[int]
    repeats: range
    trained: Path  # the file of their starts
    second_fresh: bool

    def write_trials(self, path: Path, plan: SearchSettings, loop: TrainingLoop) -> None:
        starts, facts = self._starts()
        with self.backend.memory_advice(MEMORY_ADVICE):
            _write(path, [row | facts for row in self._trials(starts, plan, loop)])

    def write_linear(self, path: Path, with_linear_arm: bool) -> None:
        starts, linear, probes = (
            self._starts()[0] if self.target.classes else [],
            list[Row](),
            list[Row](),
        )
        for _, samples in self._samples():
            linear += self._linear(samples) if with_linear_arm else []
            probes += [
                self._probe(each, samples[each.repeat]) for each in starts if each.repeat in samples
            ]
        _write(path, linear + probes)

    def _starts(self) -> tuple[list[Start], Row]:
        about = self.settings, self.target, self.repeats, self.second_fresh
        return load_starts(self.backend, self.trained, *about)

    def _trials(
        self, starts: Sequence[Start], plan: SearchSettings, loop: TrainingLoop
    ) -> Iterator[Row]:
        """Every run of every start's search. Only the chosen run shows its test error."""
        for amount, samples in self._samples():
            able = [start for start in starts if start.repeat in samples]
            contest = Contest(self.backend, self.settings, self.spread, self.target, samples, able)
            search = Search(len(able), plan, contest, bool(self.target.classes))
            lengths = (0, *plan.updates)
            loop.run(f"Searching on {amount:,} rows", search, lengths, search.take, lambda n: n)
            best = chosen(search.trials)
            for trial in search.trials:
                arm, repeat = able[trial.start][:2]
                values = zip(FACTORS, contest.values([trial.point])[0], strict=True)
                yield self._about(arm, repeat, samples[repeat]) | {
                    "updates": trial.updates,
                    **{name: float(f"{value:.4g}") for name, value in values},
                    "corruption": self.settings.corruption[0] * trial.point[-1],
                    "valid_error": trial.valid_error,
                    "error": contest.test_error(trial) if trial is best[trial.start] else None,
                }

    def _linear(self, samples: Mapping[int, Sample]) -> Iterator[Row]:
        learner, layout = self._learner(None), self.target.layout
        terms = learner.encode(np.zeros((1, 1, learner.design.inputs), np.float32)).shape[2]
        for repeat, sample in samples.items():
            fit = best_linear(sample, layout, terms, self.target.classes)
            yield self._about("linear", repeat, sample) | fit._asdict()

    def _probe(self, start: Start, sample: Sample) -> Row:
        """The error of a logistic regression on a start's code, before any fine-tuning."""
        learner = self._learner(start)
        scaled = (part.rows[None] * np.float32(self.spread) for part in sample[:3])
        codes = [learner.encode(rows)[0] for rows in scaled]
        fit = best_logistic(sample, codes, self.target.classes, "probe")
        return self._about(start.arm, start.repeat, sample) | fit._asdict()

    def _learner(self, start: Start | None) -> Learner:
        shape, classes = self.target.layout.shape, self.target.classes
        design = Design(self.settings, JOINT, (0,), shape, "linear", classes, blank=True)
        return create(self.backend, design, start and stacked([start.state]))

    def _samples(self) -> Iterator[tuple[int, dict[int, Sample]]]:
        """An amount is left out for the repeats whose training groups are too small for it."""
        for amount in self.amounts:
            drawn = {repeat: self.target.sample(repeat, amount) for repeat in self.repeats}
            samples = {repeat: sample for repeat, sample in drawn.items() if sample}
            if amount == self.amounts[0] and len(samples) < len(drawn):
                raise InputError(
                    f"worth.amounts: even {amount:,} is more rows than the target has for "
                    "training, which is about half of them. Lower it, or add data."
                )
            if samples:
                yield amount, samples

    def _about(self, arm: str, repeat: int, sample: Sample) -> Row:
        return {
            "amount": len(sample.train.rows),
            "arm": arm,
            "outcome": "classification" if self.target.classes else "reconstruction",
            "repeat": repeat,
            "folds": self.target.folds,
            "groups": self.target.groups.total,
            "validation_rows": len(sample.valid.rows),
            "test_rows": len(sample.test.rows),
        }


def _write(path: Path, rows: Sequence[Row]) -> None:
    write_csv(path, list(rows[0]), rows)
