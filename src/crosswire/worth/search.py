"""The search that every arm gets, for its rate, its two scales, its masks and its length.

It goes through the lengths from short to long. At each it tries its present point and, up to some
length, one step either way along each axis; then it takes every step that lowered the error.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosswire.models.loop import State
from crosswire.settings.worth import SearchSettings

# What one step multiplies by. The weights' scale acts once in every layer.
FACTORS = {"rate": 3.0, "scale": 2**0.5, "spread": 3.0}

Point = tuple[int, ...]  # steps along each of FACTORS, and then 1 with masks or 0 without
CENTRE: Point = (0, 0, 0, 1)
# In reconstruction the spread acts on overfitting, which shorter runs cannot show.
_SPREAD, _FEWEST_UPDATES_FOR_SPREAD = 2, 100


class Entry(NamedTuple):
    start: int
    point: Point


class Trial(NamedTuple):
    start: int
    updates: int
    point: Point
    valid_error: float  # infinite if it diverged


# From a length and some entries to their validation errors.
Run = Callable[[int, Sequence[Entry]], NDArray[np.float64]]


class Search:
    """Of several starts side by side. No start's path depends on another's."""

    def __init__(
        self, starts: int, settings: SearchSettings, run: Run, labelled: bool = False
    ) -> None:
        self.settings, self.run, self.labelled = settings, run, labelled
        self.points = [CENTRE] * starts
        self.trials: list[Trial] = []

    def take(self, updates: int) -> None:
        tuned = 0 < updates <= self.settings.tuned_up_to
        spreading = self.labelled or updates >= _FEWEST_UPDATES_FOR_SPREAD
        axes = [axis for axis in range(len(CENTRE)) if tuned and (spreading or axis != _SPREAD)]
        errors: list[dict[Point, float]] = [{} for _ in self.points]
        for _ in range(self.settings.rounds if tuned else 1):
            entries = [
                Entry(start, point)
                for start, present in enumerate(self.points)
                for point in [present, *_neighbours(present, axes)]
                if point not in errors[start]
            ]
            found = self.run(updates, entries).tolist() if entries else []
            for (start, point), valid in zip(entries, found, strict=True):
                errors[start][point] = valid if np.isfinite(valid) else np.inf
                self.trials.append(Trial(start, updates, point, errors[start][point]))
            if tuned:
                self.points = [
                    _moved(*each, axes) for each in zip(self.points, errors, strict=True)
                ]

    def state(self) -> State:
        rows = [[t.start, t.updates, t.valid_error, *t.point] for t in self.trials]
        return {"points": np.array(self.points), "trials": np.array(rows)}

    def restore(self, state: State) -> None:
        self.points = list(map(tuple, state["points"].tolist()))
        self.trials = [
            Trial(int(start), int(updates), tuple(map(int, point)), valid)
            for start, updates, valid, *point in state["trials"].tolist()
        ]


def chosen(trials: Sequence[Trial]) -> dict[int, Trial]:
    """Each start's trial with the lowest validation error, and of equal ones the first."""
    best: dict[int, Trial] = {}
    for trial in trials:
        if trial.start not in best or trial.valid_error < best[trial.start].valid_error:
            best[trial.start] = trial
    return best


def _along(point: Point, axis: int) -> list[Point]:
    """The point itself, and its neighbours on one axis."""
    place = point[axis]
    others = [place - 1, place + 1] if axis < len(FACTORS) else [1 - place]
    return [(*point[:axis], each, *point[axis + 1 :]) for each in [place, *others]]


def _neighbours(point: Point, axes: Sequence[int]) -> list[Point]:
    return [each for axis in axes for each in _along(point, axis)[1:]]


def _moved(point: Point, errors: dict[Point, float], axes: Sequence[int]) -> Point:
    if all(np.isinf(errors[each]) for each in _neighbours(point, axes)):
        return (point[0] - 2, *point[1:])  # every run diverged, so the rate is far too high
    moved = list(point)
    for axis in axes:
        moved[axis] = min(_along(point, axis), key=errors.__getitem__)[axis]
    return tuple(moved)
