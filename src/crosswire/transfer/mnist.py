"""Stacks on written digits, to be held against published results.

The last sixth of the training images is for validation, and no model is trained on it.
"""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crosswire import compute
from crosswire.compute.backend import Backend
from crosswire.data.digits import Digits
from crosswire.data.whitening import moments
from crosswire.learners.stack import Stack
from crosswire.models.learner import Examples, chunks, first_output
from crosswire.models.loop import resumable
from crosswire.models.trainer import examples, train_phase
from crosswire.settings.training import TrainingSettings
from crosswire.transfer.plan import Stage
from crosswire.transfer.runs import Block, load_block

logger = logging.getLogger(__name__)

_CLASSES = 10
_NEIGHBOURS = (1, 3, 5, 7, 9)


def splits(digits: Digits, backend: Backend) -> dict[str, Examples]:
    known = np.flatnonzero(digits.for_judge)
    train, valid = np.split(known, [len(known) - len(known) // 6])
    parts = {"train": train, "valid": valid, "test": np.flatnonzero(~digits.for_judge)}
    return {
        name: examples(backend, digits.rows(rows), np.eye(_CLASSES)[digits.labels[rows]])
        for name, rows in parts.items()
    }


def train_model(
    digits: Digits,
    task: str,
    settings: TrainingSettings,
    epochs: int,
    seed: int,
    output: Path,
    checkpoint: Path,
    device: str,
) -> None:
    backend, (schedule,) = compute.select(device), settings.schedules
    data, classes = splits(digits, backend), _CLASSES * (task == "classifier")
    rows, course = data["train"].rows, (Stage("digits", epochs),)
    activation = first_output(settings, rows)
    block = Block(settings, activation, rows.shape[2:], course, [seed], {}, {}, classes=classes)
    stack = Stack(backend, block.design(schedule))
    with resumable(checkpoint) as loop:
        losses = train_phase(stack, range(epochs), data["train"], data["valid"], loop=loop)
        block.states[schedule], block.losses[schedule] = stack.learned(), losses
        block.save(output)
    logger.info("Validation error: %.4g", _error(stack, data["valid"]))


def score_models(digits: Digits, files: Mapping[str, Sequence[str]]) -> list[dict[str, Any]]:
    """A row for each model and seed, and one for the simplest method for their task."""
    backend, rows = compute.select("cpu"), []
    data = splits(digits, backend)
    for name, paths in files.items():
        for block in map(load_block, map(Path, paths)):
            stack = block.learner(backend, block.training.schedules[0])
            errors = {f"{part}_error": _error(stack, data[part]) for part in ("valid", "test")}
            rows.append({"model": name, "seed": block.seeds[0], **errors})
    simplest = _nearest_neighbours(data) if block.classes else _pca(data, block.training.hidden[-1])
    return [*rows, simplest]


def _error(stack: Any, data: Examples) -> float:
    """The percent of wrong labels, or else the squared error of an image."""
    if not stack.design.classes:
        return float(stack.error(data.rows)[0])
    labels: Any = data.labels

    def wrong(rows: slice) -> Any:
        return stack.probabilities(data.rows[:, rows]).argmax(-1) != labels[:, rows].argmax(-1)

    return 100 * float(stack.mean_over(data.rows, wrong)[0])


def _pca(data: Mapping[str, Examples], terms: int) -> dict[str, Any]:
    train = data["train"].rows[0]
    mean, covariance = moments(train[rows] for rows in chunks(len(train)))
    dropped = np.linalg.eigh(covariance).eigenvectors[:, :-terms]
    return {"model": f"PCA, {terms} components", "seed": ""} | {
        f"{part}_error": float(np.square((data[part].rows[0] - mean) @ dropped).sum(1).mean())
        for part in ("valid", "test")
    }


def _nearest_neighbours(data: Mapping[str, Examples]) -> dict[str, Any]:
    """A vote weighted by nearness, among as many neighbours as do best on validation images."""
    from sklearn.neighbors import NearestNeighbors

    labels: dict[str, Any] = {name: part.labels for name, part in data.items()}
    index = NearestNeighbors(n_neighbors=max(_NEIGHBOURS)).fit(data["train"].rows[0])
    errors = {}
    for part in ("valid", "test"):
        distances, nearest = index.kneighbors(data[part].rows[0])
        votes = (labels["train"][0][nearest] / distances[..., None].clip(1e-9)).cumsum(1)
        wrong = votes.argmax(-1) != labels[part][0].argmax(-1)[:, None]
        errors[part] = {count: 100 * float(wrong[:, count - 1].mean()) for count in _NEIGHBOURS}
    best = min(_NEIGHBOURS, key=errors["valid"].__getitem__)
    found = {f"{part}_error": by_count[best] for part, by_count in errors.items()}
    return {"model": f"nearest neighbours, k = {best}", "seed": "", **found}
