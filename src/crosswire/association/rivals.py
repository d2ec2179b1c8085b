"""Simple methods that find a cue's partner, each at the best of its settings on validation pairs.

They run on the host, on centred rows.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosswire.data.rows import Rows
from crosswire.models.matching import unit

_NEIGHBOURS = (1, 3, 10, 30)
_RIDGES = (0.001, 0.01, 0.1, 1, 10, 100)  # in units of the mean variance
_COMPONENTS = (4, 8, 16, 32, 64)

Scorer = Callable[[Rows, Rows], Rows]  # of cues and candidates, to (cues, candidates)


class Rival(NamedTuple):
    score: Scorer
    recall: Callable[[Rows], Rows]


class Side(NamedTuple):
    """One channel's training rows, with their variances and principal axes."""

    rows: Rows
    variances: Rows
    axes: Rows

    @classmethod
    def of(cls, rows: Rows) -> "Side":
        _, lengths, axes = np.linalg.svd(rows, full_matrices=False)
        return cls(rows, np.square(lengths) / len(rows), axes.T)

    def damped(self, ridge: float) -> Rows:
        return self.variances + np.float32(ridge * self.variances.sum() / len(self.axes) + 1e-30)


def places(scores: Rows, right: NDArray[np.bool_]) -> NDArray[np.intp]:
    """How many wrong candidates score at least as high as each cue's best right one."""
    best = np.where(right, scores, -np.inf).max(1, keepdims=True)
    return np.asarray((~right & ~(scores < best)).sum(1))


def best(rivals: Iterator[Rival], cues: Rows, candidates: Rows, right: NDArray[np.bool_]) -> Rival:
    """By the mean reciprocal rank."""
    return max(rivals, key=lambda r: np.mean(1 / (1 + places(r.score(cues, candidates), right))))


def nearest_neighbours(given: Side, wanted: Side) -> Iterator[Rival]:
    """The mean partner of the training examples that are nearest to the cue."""
    for count, near in product(_NEIGHBOURS, (_closeness, _cosine)):

        def recall(cues: Rows, count: int = count, near: Scorer = near) -> Rows:
            nearest = np.argsort(-near(cues, given.rows), axis=1)[:, :count]
            return np.asarray(wanted.rows[nearest].mean(1))

        yield from _by_likeness(recall)


def ridges(given: Side, wanted: Side) -> Iterator[Rival]:
    products = given.axes.T @ (given.rows.T @ wanted.rows) / len(given.rows)
    for ridge in _RIDGES:
        weights = given.axes / given.damped(ridge) @ products
        yield from _by_likeness(lambda cues, weights=weights: cues @ weights)  # type: ignore[misc]


def canonical_correlations(given: Side, wanted: Side) -> Iterator[Rival]:
    """Cosines along the most correlated directions. It recalls the best training partner."""
    from sklearn.utils.extmath import randomized_svd

    products = (given.rows @ given.axes).T @ (wanted.rows @ wanted.axes) / len(given.rows)
    for first, second in product(_RIDGES, repeat=2):
        scales = given.damped(first) ** -0.5, wanted.damped(second) ** -0.5
        white = scales[0][:, None] * products * scales[1]
        left, strengths, right = randomized_svd(
            white, min(*white.shape, _COMPONENTS[-1]), random_state=0
        )
        maps = (
            given.axes * scales[0] @ left * strengths,
            wanted.axes * scales[1] @ right.T * strengths,
        )
        for count in _COMPONENTS:
            yield _in_shared_space(maps[0][:, :count], maps[1][:, :count], wanted.rows)


def _in_shared_space(given: Rows, wanted: Rows, partners: Rows) -> Rival:
    def score(cues: Rows, candidates: Rows) -> Rows:
        return _cosine(cues @ given, candidates @ wanted)

    return Rival(score, lambda cues: partners[score(cues, partners).argmax(1)])


def _by_likeness(recall: Callable[[Rows], Any]) -> Iterator[Rival]:
    for like in (_closeness, _cosine):
        yield Rival(lambda cues, candidates, like=like: like(recall(cues), candidates), recall)  # type: ignore[misc]


def _closeness(rows: Rows, others: Rows) -> Rows:
    """Minus the squared distances, less each row's own square, which changes no ranking."""
    return np.asarray(2 * rows @ others.T - np.square(others).sum(1))


def _cosine(rows: Rows, others: Rows) -> Rows:
    return np.asarray(unit(rows) @ unit(others).T)


RIVALS = {"nearest_neighbour": nearest_neighbours, "ridge": ridges, "cca": canonical_correlations}
