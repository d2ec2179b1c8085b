"""The memory and time that jobs ask a cluster for, from the settings and with room to spare."""

from functools import cache
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from crosswire.pipeline.sources import dataset_shape
from crosswire.settings.datasets import origin
from crosswire.settings.study import Settings
from crosswire.transfer.plan import Course, last_phase

# Well below a modern core, and below a modest GPU at small batches.
OPERATIONS_A_MINUTE = {"cpu": 60 * 20e9, "auto": 60 * 20e9, "cuda": 60 * 200e9}
_SECONDS_A_STEP = 20e-6
_THESIS_SHAPE = (100_000, 1024)
_MEGABYTE = 1e6


class Request(NamedTuple):
    megabytes: int
    minutes: int


class Estimates:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._shape = cache(lambda name: dataset_shape(settings, name) or _THESIS_SHAPE)

    def patches(self, name: str, threads: int) -> Request:
        rows, width = self._shape(name)
        # A thread may hold a photo of 200 megapixels, and the corpus may be far larger than `rows`.
        return _request(4.5 * rows * width + threads * 1e9, minutes=60 + rows / 1_000)

    def whitening(self, name: str) -> Request:
        rows, width = self._shape(name)
        passes = 500 if origin(self.settings.all_datasets, name).whitening == "ica" else 2
        operations = 4 * passes * rows * width**2 + 30 * width**3
        return _request(9 * rows * width + 48 * width**2, self._minutes(operations))

    def training(self, course: Course, seeds: range) -> Request:
        rows, width = self._shape(course[-1].dataset)
        codes = 8 * rows * max(self.settings.transfer.hidden)
        data_bytes = 5 * rows * width + len(seeds) * (codes + 48 * sum(self._weights(width)))
        return _request(data_bytes, self.training_minutes(course, seeds))

    def training_minutes(self, course: Course, seeds: range) -> float:
        transfer = self.settings.transfer
        rows, width = self._shape(course[-1].dataset)
        first, *upper = self._weights(width)
        epochs = course[-1].epochs
        # Layer-wise upper layers train their whole phase in the job that ends it.
        upper_epochs = len(transfer.schedules) * len(last_phase(course))
        operations = rows * (12 * epochs * first + 10 * upper_epochs * sum(upper))
        steps = rows / transfer.batch_size * (epochs + upper_epochs * len(upper))
        return self._minutes(len(seeds) * operations) + steps * _SECONDS_A_STEP / 60

    def scoring(self, names: list[str]) -> Request:
        transfer = self.settings.transfer
        values = sum(rows * width for rows, width in map(self._shape, names))
        width = self._shape(names[0])[1]
        weights = sum(self._weights(width))
        minutes = self._minutes(transfer.seeds * 10 * values / width * weights)
        return _request(5 * values + 48 * (width**2 + transfer.seeds_per_job * weights), minutes)

    def _weights(self, width: int) -> list[int]:
        return [a * b for a, b in pairwise((width, *self.settings.transfer.hidden))]

    def _minutes(self, operations: float) -> float:
        return operations / OPERATIONS_A_MINUTE[self.settings.device]


def _request(data_bytes: float, minutes: float) -> Request:
    """Add what any job takes: the interpreter, its libraries and perhaps compiling the kernels."""
    return Request(1500 + ceil(data_bytes / _MEGABYTE), 10 + ceil(minutes))
