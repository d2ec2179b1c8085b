"""The memory and time that jobs need, estimated from the settings."""

import os
from itertools import pairwise
from math import ceil
from pathlib import Path
from typing import NamedTuple

from crosswire.errors import InputError
from crosswire.pipeline.sources import Sources
from crosswire.settings.datasets import origin_name
from crosswire.settings.training import JOINT
from crosswire.transfer.plan import Course, last_phase

# Well below a modern core, and below a modest GPU at small batches.
OPERATIONS_A_MINUTE = {"cpu": 60 * 20e9, "auto": 60 * 20e9, "cuda": 60 * 200e9}
_SECONDS_A_STEP = 20e-6
_THESIS_SHAPE = (100_000, 1024)
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


class Request(NamedTuple):
    memory: dict[str, float] = {}  # bytes, by the settings that they grow with  # noqa: RUF012
    minutes: float = 20
    spare_megabytes: int = 1500  # for the interpreter, its libraries and compiling the kernels

    @property
    def megabytes(self) -> int:
        return self.spare_megabytes + ceil(sum(self.memory.values()) / 1e6)

    def require_room(self, rule: str) -> None:
        limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else "max"
        machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        have, need = min(machine, float(limit.replace("max", "inf"))), sum(self.memory.values())
        if need > have:
            raise InputError(
                f"{max(self.memory, key=self.memory.__getitem__)}: a {rule} job would need about "
                f"{need / 1e9:,.0f} GB of memory, and this machine has {have / 1e9:,.0f} GB. "
                "Lower it, or submit to a cluster."
            )


class Estimates:
    def __init__(self, sources: Sources) -> None:
        self.sources, self.transfer = sources, sources.settings.transfer
        self.speed = OPERATIONS_A_MINUTE[sources.settings.device]

    def patches(self, name: str, threads: int = 0) -> Request:
        # A thread may hold a photo of 200 megapixels, and the corpus may be far larger than `rows`.
        rows, _ = self._shape(name)
        return Request(self._rows(name, 4.5), 60 + rows / 1_000, 1500 + 1000 * threads)

    def whitening(self, name: str) -> Request:
        (rows, width), dataset = self._shape(name), self.sources.origin(name)
        operations = (2000 if dataset.whitening == "ica" else 8) * rows * width**2 + 30 * width**3
        # Rows pass through in chunks, except for those that ICA is fitted on.
        size = 9 * min(rows, 200_000) * width + 48 * width**2
        return Request({f"the width of datasets.{name}": size}, operations / self.speed)

    def training(self, course: Course, seeds: int) -> Request:
        name, _, _, paced_by = course[-1]
        (rows, width), visits = self._shape(name), self._shape(paced_by or name)[0]
        (first, *upper), epochs = self._weights(width), course[-1].epochs
        # Layer-wise upper layers train their whole phase in the job that ends it.
        upper_epochs = len(self.transfer.schedules) * len(last_phase(course))
        operations = max(rows, visits) * (12 * epochs * first + 10 * upper_epochs * sum(upper))
        steps = visits / self.transfer.batch_size * (epochs + upper_epochs * len(upper))
        whole = epochs * (JOINT in self.transfer.schedules)
        whole += len(self.transfer.schedules) * self.transfer.fine_tune_epochs
        # A module's work is unknown. A small convolutional one does ten times a stack's.
        operations += visits * whole * (120 if self.transfer.module else 16) * (first + sum(upper))
        minutes = seeds * operations / self.speed + steps * _SECONDS_A_STEP / 60
        codes = 8 * seeds * max(self.transfer.hidden) / width
        return Request(self._rows(name, 5 + codes) | self._models(width, seeds), minutes)

    def scoring(self, names: list[str]) -> Request:
        rows, width = sum(self._shape(n)[0] for n in names), self._shape(names[0])[1]
        # Only the test split, a sixth of the rows, is held whole.
        memory = {key: size for name in names for key, size in self._rows(name, 1).items()}
        memory |= self._models(width, min(self.transfer.seeds, self.transfer.seeds_per_job))
        minutes = self.transfer.seeds * 10 * rows * sum(self._weights(width)) / self.speed
        return Request(memory, minutes, 1500 + 48 * width**2 // 10**6)

    def _shape(self, name: str) -> tuple[int, int]:
        return self.sources.shape(name) or _THESIS_SHAPE

    def _rows(self, name: str, bytes_a_value: float) -> dict[str, float]:
        rows, width = self._shape(name)
        listed = origin_name(self.sources.datasets, name)
        return {f"datasets.{listed}.patches": bytes_a_value * rows * width}

    def _models(self, width: int, seeds: int) -> dict[str, float]:
        key = "transfer.hidden" + " or transfer.seeds_per_job" * (seeds > 1)
        moments = self.transfer.optimiser != "sgd" or self.transfer.fine_tune_epochs
        return {key: (144 if moments else 48) * seeds * sum(self._weights(width))}

    def _weights(self, width: int) -> list[int]:
        return [a * b for a, b in pairwise((width, *self.transfer.hidden))]
