"""What each model recalls from the test cues, and how good that is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosswire import storage, tidy
from crosswire.association.contenders import Recall, directions, nearest
from crosswire.association.pairing import Pairing
from crosswire.association.templates import TEMPLATES
from crosswire.compute.backend import Array, Backend
from crosswire.models.draws import Draws
from crosswire.models.memory import Memory

COLUMNS = ("model", "repeat", "direction", "metric", "value")
EXAMPLES_A_DIGIT = 3
NEW_SPEAKER = "_new_speaker"  # ends the metrics of a held-out speaker

# By metric, a function from (S, samples, units) pictures to their (S, samples) digits.
Judges = Mapping[str, Callable[[Array], Array]]


def template_judges(backend: Backend) -> Judges:
    """Calls a picture by its nearest template."""
    templates = backend.array(TEMPLATES.reshape(len(TEMPLATES), -1))
    return {"accuracy": lambda rows: ((rows[..., None, :] - templates) ** 2).sum(-1).argmin(-1)}


@dataclass
class Scoreboard:
    """Collects a block of repeats' scores, and a few of its first repeat's outputs."""

    draws: Draws
    judges: Sequence[Judges]  # by channel
    rows: list[dict[str, object]] = field(default_factory=list)
    examples: dict[str, NDArray[Any]] = field(default_factory=dict)

    def add(self, model: str, recall: Recall, pairing: Pairing, suffix: str = "") -> None:
        """Score every direction. `suffix` marks the metrics of a second pairing."""
        for source, target in directions(pairing):
            cue = pairing.splits[source].test
            outputs = recall(cue, source, target)
            names = np.array(_direction_names(pairing, source, target))
            for metric, values in self._measure(outputs, pairing, target).items():
                for seed, by_pair in zip(self.draws.seeds, values, strict=True):
                    for direction in dict.fromkeys(names.tolist()):
                        value = float(by_pair[names == direction].mean())
                        row = (model, seed, direction, metric + suffix, value)
                        self.rows.append(dict(zip(COLUMNS, row, strict=True)))
            for name, rows, channel in (("cue", cue, source), (model, outputs, target)):
                shown = self.draws.backend.host(rows[0, : EXAMPLES_A_DIGIT * len(pairing.digits)])
                shape = (-1, len(pairing.digits), *pairing.senses[channel].shape)
                self.examples.setdefault(f"{name}/{source}/{target}", shown.reshape(shape))

    def add_accuracy(self, model: str, memory: Memory, pairing: Pairing) -> None:
        """Accuracy alone, from each other channel and from all of them together."""
        backend, senses = self.draws.backend, pairing.senses
        for target, sense in enumerate(senses):
            others = [source for source in range(len(senses)) if source != target]
            for sources in [*([source] for source in others), others]:
                outputs = memory.recall_from({s: pairing.splits[s].test for s in sources}, target)
                read = backend.host(self.judges[target]["accuracy"](outputs))
                right = (
                    read.reshape(len(read), -1, len(pairing.digits)) == pairing.digits[:, target]
                )
                direction = f"{'+'.join(senses[s].name for s in sources)}->{sense.name}"
                for seed, value in zip(self.draws.seeds, right.mean((1, 2)).tolist(), strict=True):
                    row = (model, seed, direction, "accuracy", value)
                    self.rows.append(dict(zip(COLUMNS, row, strict=True)))

    def add_real(self, pairing: Pairing, suffix: str = "") -> None:
        """Score the cues' true partners, which shows what each metric gives for real digits."""
        self.add("real", lambda cue, source, target: pairing.splits[target].test, pairing, suffix)

    def save(self, folder: Path) -> None:
        tidy.write_csv(folder / "scores.csv", COLUMNS, self.rows)
        storage.save(folder / "examples.npz", "set of examples", self.examples, {})

    def _measure(self, outputs: Array, pairing: Pairing, target: int) -> dict[str, NDArray[Any]]:
        """Each metric as (S, pairs)."""
        backend, kind = self.draws.backend, pairing.senses[target].kind
        digits, splits = pairing.digits[:, target], pairing.splits[target]

        def by_pair(values: Array) -> NDArray[Any]:
            return backend.host(values).reshape(len(values), -1, len(digits), *values.shape[2:])

        def ratio(above: NDArray[Any], below: NDArray[Any]) -> NDArray[Any]:
            return np.asarray(above / np.maximum(below, np.finfo(np.float32).tiny))

        def rmse(errors: NDArray[Any]) -> NDArray[Any]:
            return np.asarray(np.sqrt((errors**2).mean((1, 3))))

        made, real = by_pair(outputs), by_pair(splits.test)
        truth = TEMPLATES[digits].reshape(len(digits), -1) if kind == "template" else real
        closest = by_pair(backend.take(splits.train, nearest(backend, outputs, splits.train)))
        metrics = {
            metric: (by_pair(judge(outputs)) == digits).mean(1)
            for metric, judge in self.judges[target].items()
        }
        metrics["diversity"] = ratio(made.var(1).sum(-1), real.var(1).sum(-1))
        metrics["rmse"] = rmse(made - truth)
        metrics["nearest_training"] = np.sqrt(((made - closest) ** 2).mean(3)).mean(1)
        if kind != "speech":  # a spectrogram is rightly grey
            metrics["grey"] = ratio((made * (1 - made)).sum((1, 3)), made.sum((1, 3)))
        if kind == "template":
            metrics["rmse_thresholded"] = rmse(made.round() - truth)
        return metrics


def _direction_names(pairing: Pairing, source: int, target: int) -> list[str]:
    """One a pair: `1->2` between two digits, and `speech->image` between two senses."""
    senses = f"{pairing.senses[source].name}->{pairing.senses[target].name}"
    ends = pairing.digits[:, [source, target]]
    return [senses if given == wanted else f"{given}->{wanted}" for given, wanted in ends]
