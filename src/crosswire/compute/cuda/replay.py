"""Runs a step many times with Python off the path, by replaying a recording of several steps."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from crosswire.compute.backend import Array, Backend, Batch, Step

STEPS_A_REPLAY = 32

Capture = Callable[[Callable[[], None]], Callable[[], None]]


class _Stretch:
    """A fixed number of equal steps that read their batches from fixed addresses."""

    def __init__(self, backend: Backend, step: Step, shape: tuple[int, int, int]) -> None:
        self.step, self.runs = step, 0
        self.rows = backend.xp.empty(shape, np.int32)
        self.keys = backend.xp.empty(shape, np.uint32)
        self.rate = backend.xp.empty(shape[1], np.float32)
        self.replay: Callable[[], None] | None = None

    def run(self, rows: Array, keys: Array, rate: Array, record: Capture) -> None:
        steps, seeds, size = self.rows.shape
        self.rows[...] = rows.reshape(seeds, steps, size).swapaxes(0, 1)
        self.keys[...] = keys.reshape(seeds, steps, size).swapaxes(0, 1)
        self.rate[...] = rate
        # The first run compiles the kernels, and may be the only one.
        if self.runs == 1:
            self.replay = record(self._take_steps)
        self.runs += 1
        (self.replay or self._take_steps)()

    def _take_steps(self) -> None:
        for rows, keys in zip(self.rows, self.keys, strict=True):
            self.step(Batch(rows, keys, self.rate))


class ReplayedLoop:
    """A `Backend.loop`."""

    def __init__(self, backend: Backend, record: Capture, step: Step, batch_size: int) -> None:
        self.backend, self.record, self.step, self.batch_size = backend, record, step, batch_size
        self.stretches: dict[tuple[int, int, int], _Stretch] = {}

    def __call__(self, order: Array, keys: Array, rate: ArrayLike) -> None:
        seeds, samples = order.shape
        rates = self.backend.array(np.full(seeds, rate))
        row_keys = self.backend.row_keys(keys, samples)
        start = 0
        while start < samples:
            size = min(self.batch_size, samples - start)
            steps = min(STEPS_A_REPLAY, (samples - start) // size)
            shape = (steps, seeds, size)
            if shape not in self.stretches:
                self.stretches[shape] = _Stretch(self.backend, self.step, shape)
            part = np.s_[:, start : start + steps * size]
            self.stretches[shape].run(order[part], row_keys[part], rates, self.record)
            start += steps * size
