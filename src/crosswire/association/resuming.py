"""Checkpoints for a job that trains many models, one after another."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np

from crosswire import storage
from crosswire.compute.backend import Array, Backend
from crosswire.models.draws import Epochs, all_epochs


@contextmanager
def resumable(backend: Backend, folder: Path) -> Iterator[Epochs]:
    """Epochs that go on from the checkpoints in `folder`, which is removed on success.

    A job runs its trainings in the same order every time, so each is known by its number. `folder`
    must be named after everything that the job depends on.
    """
    numbers, saved = count(), time.monotonic()
    unsaved: dict[Path, tuple[int, dict[str, Array]]] = {}

    def epochs(label: str, wanted: range, state: Sequence[Array]) -> Iterator[int]:
        nonlocal saved
        path = folder / f"{next(numbers)}.npz"
        if path.exists():
            arrays, notes = storage.load(path, "checkpoint")
            wanted = wanted[notes["epochs"] :]
            for array, values in zip(state, arrays.values(), strict=True):
                array[...] = values if isinstance(array, np.ndarray) else backend.array(values)
        for epoch in all_epochs(label, wanted, state):
            yield epoch
            due = time.monotonic() - saved >= storage.CHECKPOINT_SECONDS
            if due or epoch == wanted[-1]:
                copies = (a.copy() if isinstance(a, np.ndarray) else backend.host(a) for a in state)
                unsaved[path] = epoch + 1, {str(index): a for index, a in enumerate(copies)}
            if due:
                for target, (done, arrays) in unsaved.items():
                    storage.save(target, "checkpoint", arrays, {"epochs": done})
                unsaved.clear()
                saved = time.monotonic()

    yield epochs
    shutil.rmtree(folder, ignore_errors=True)
