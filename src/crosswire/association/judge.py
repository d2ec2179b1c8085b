"""Classifiers that say which digit a recalled picture shows."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from crosswire import storage, tidy
from crosswire.association.senses import Kind, Sense
from crosswire.compute.backend import Array, Backend
from crosswire.data.digits import Digits
from crosswire.errors import InputError
from crosswire.models.draws import Draws
from crosswire.models.feedforward import Task, fit
from crosswire.models.network import Network
from crosswire.settings.association import JudgePair
from crosswire.settings.memory import NetworkSettings

# A spectrogram is mid-grey on average, and inputs that all share an offset are learnt slowly.
_CENTRE: dict[Kind, float] = {"speech": 0.5}


@dataclass
class Classifier:
    """A ReLU network with a softmax output, the same for every repeat."""

    network: Network
    centre: float

    @classmethod
    def train(
        cls,
        rows: Array,
        labels: NDArray[np.integer],
        sense: Sense,
        settings: NetworkSettings,
        draws: Draws,
    ) -> Self:
        """`rows` is (samples, units), and `draws` has one seed."""
        backend, centre = draws.backend, _CENTRE.get(sense.kind, 0.0)
        targets = backend.array(np.eye(labels.max() + 1)[labels][None])
        distort = sense.distortion(backend)

        def distort_centred(inputs: Array, keys: Array, strength: float) -> Array:
            return distort(inputs + centre, keys, strength) - centre

        inputs = backend.array(rows[None]) - centre
        task = Task("softmax", (inputs, targets), None, distort_centred if centre else distort)
        widths = (inputs.shape[2], *settings.hidden, targets.shape[2])
        network = Network.initial(draws, widths, "relu", "linear")
        return cls(fit(network, task, settings, draws), centre)

    def __call__(self, rows: Array) -> Array:
        """The class of each of (..., units) rows."""
        scores = self.network(rows.reshape(1, -1, rows.shape[-1]) - self.centre)
        return scores.argmax(-1).reshape(rows.shape[:-1])

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        return {f"{name}/centre": np.array(self.centre), **self.network.arrays(name)}

    @classmethod
    def from_arrays(cls, backend: Backend, arrays: Mapping[str, NDArray[Any]], name: str) -> Self:
        return cls(Network.from_arrays(backend, arrays, name), float(arrays[f"{name}/centre"]))


def train_judges(
    digits: Digits, kind: Kind, settings: JudgePair, root: Draws, folder: Path
) -> None:
    """Write judges.npz, and to errors.csv how they do on the real digits left for the pairs."""
    known, unseen = digits.for_judge, ~digits.for_judge
    if missing := set(digits.labels[unseen].tolist()) - set(digits.labels[known].tolist()):
        raise InputError(f"Too few examples of digit {min(missing)}: none is left for the judge")
    sense = Sense(kind, kind, digits.pictures.shape[1:])
    arrays: dict[str, NDArray[Any]] = {}
    rows: list[dict[str, object]] = []
    for name, network in settings:
        draws, backend = root.at(kind, name), root.backend
        examples = _with_blends(digits.rows(known), digits.labels[known], network.blends, draws)
        judge = Classifier.train(*examples, sense, network, draws)
        wrong = backend.host(judge(backend.array(digits.rows(unseen)))) != digits.labels[unseen]
        arrays |= judge.arrays(name)
        rows.append(
            {
                "judge": name,
                "trained_on": known.sum(),
                "tested_on": wrong.size,
                "error": wrong.mean(),
            }
        )
    storage.save(folder / "judges.npz", "pair of judges", arrays, settings.model_dump(mode="json"))
    tidy.write_csv(folder / "errors.csv", list(rows[0]), rows)


def _with_blends(
    rows: NDArray[np.float32], labels: NDArray[np.uint8], share: float, draws: Draws
) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """Recalled digits are blurred, and a judge that knows only sharp ones misreads them."""
    (rng,) = draws.at("blends").generators()
    alike = {digit: np.flatnonzero(labels == digit) for digit in np.unique(labels)}
    added = rng.choice(labels, round(share * len(labels)))
    blends = [rows[rng.choice(alike[digit], rng.integers(2, 17))].mean(0) for digit in added]
    return np.vstack([rows, *blends]), np.concatenate([labels, added])


def load_judges(folder: Path, backend: Backend) -> dict[str, Classifier]:
    """The judges, by the metric that each decides."""
    arrays, _ = storage.load(folder / "judges.npz", "pair of judges")
    return {
        "accuracy": Classifier.from_arrays(backend, arrays, "judge"),
        "accuracy_second_judge": Classifier.from_arrays(backend, arrays, "second_judge"),
    }
