"""The one training loop: it takes a model through its turns, and can go on after a stop."""

import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from crosswire import storage
from crosswire.compute.backend import Array, Backend
from crosswire.progress import Progress

State = dict[str, NDArray[Any]]
Turn = TypeVar("Turn")


class Stateful(Protocol):
    def state(self) -> State:
        """A copy, on the host, of everything that training changes."""

    def restore(self, state: State) -> None:
        """Take over these arrays' values. Any that are not given stay as they are."""


class InPlace:
    """The state of a model whose training changes `arrays` in place."""

    def __init__(self, backend: Backend, arrays: Mapping[str, Array]) -> None:
        self.backend, self.arrays = backend, dict(arrays)

    def state(self) -> State:
        return {
            name: array.copy() if isinstance(array, np.ndarray) else self.backend.host(array)
            for name, array in self.arrays.items()
        }

    def restore(self, state: State) -> None:
        for name, values in state.items():
            array = self.arrays[name]
            array[...] = values if isinstance(array, np.ndarray) else self.backend.array(values)


def prefixed(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The inverse of `prefixed`."""
    start = f"{prefix}."
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}


class TrainingLoop:
    """Runs a job's trainings, with checkpoints in `folder` if there is one.

    A job runs its trainings in the same order every time, so each is known by its number.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder, self._numbers, self._saved = folder, count(), time.monotonic()
        self._unsaved: dict[Path, tuple[int, State]] = {}

    def run(
        self,
        label: str,
        model: Stateful,
        turns: Sequence[Turn],
        take: Callable[[Turn], object],
        cost: Callable[[Turn], float] = lambda turn: 1,
    ) -> None:
        """Take the turns that `model` has not had yet."""
        path, done = self._folder and self._folder / f"{next(self._numbers)}.npz", 0
        if path and path.exists():
            state, notes = storage.load(path, "checkpoint")
            model.restore(state)
            done = notes["turns"]
        progress = Progress(label, sum(map(cost, turns[done:])))
        for taken, turn in enumerate(turns[done:], start=done + 1):
            take(turn)
            progress.advance(cost(turn))
            due = time.monotonic() - self._saved >= storage.CHECKPOINT_SECONDS
            # A finished training waits in memory, so that short jobs write nothing.
            if path and (due or taken == len(turns)):
                self._unsaved[path] = taken, model.state()
            if due:
                self._save()

    def _save(self) -> None:
        for path, (taken, state) in self._unsaved.items():
            storage.save(path, "checkpoint", state, {"turns": taken})
        self._unsaved.clear()
        self._saved = time.monotonic()


@contextmanager
def resumable(folder: Path) -> Iterator[TrainingLoop]:
    """`folder` must be named after everything that the job depends on. Success removes it."""
    yield TrainingLoop(folder)
    shutil.rmtree(folder, ignore_errors=True)
