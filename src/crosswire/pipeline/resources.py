"""The memory, time and disk that jobs need, estimated from the settings."""

import os
from dataclasses import replace
from functools import cache
from itertools import pairwise
from math import ceil, prod
from pathlib import Path
from typing import NamedTuple

from crosswire import catalogue
from crosswire.data.sources import walk
from crosswire.data.splits import split_sizes
from crosswire.errors import InputError
from crosswire.pipeline import timing
from crosswire.pipeline.sources import Sources
from crosswire.pipeline.timing import Effort, Machine, descent
from crosswire.settings.datasets import origin_name
from crosswire.settings.training import GREEDY, JOINT
from crosswire.transfer.plan import Course, last_phase

_THESIS_SHAPE = (100_000, 1024)
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def machine_memory() -> float:
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else "max"
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min(machine, float(limit.replace("max", "inf")))


@cache
def _reading(*paths: Path) -> Effort:
    within = [Path(file) for path in paths if path.is_dir() for _, file in walk(path)]
    sizes = [path.stat().st_size for path in [*paths, *within] if path.is_file()]
    return Effort(seconds=timing.SOURCE_BYTE * sum(sizes) + timing.SOURCE_FILE * len(sizes))


class Request(NamedTuple):
    memory: dict[str, float] = {}  # bytes, by the settings that they grow with  # noqa: RUF012
    effort: Effort = Effort()
    spare_megabytes: int = 1500  # for the interpreter, its libraries and compiling the kernels
    disk: float = 1e5  # bytes
    source: str = ""  # one that it reads whole

    @property
    def megabytes(self) -> int:
        return self.spare_megabytes + ceil(sum(self.memory.values()) / 1e6)

    def whole_effort(self, root: Path = Path()) -> Effort:
        """With the reading of its source, whose size is looked up only now."""
        paths = catalogue.locate(self.source, root / "resources") if self.source else []
        return self.effort + _reading(*filter(Path.exists, paths))

    def minutes(self, device: str, root: Path = Path()) -> int:
        """The limit to ask a cluster for."""
        machine = Machine().with_gpu() if device == "cuda" else Machine()
        effort = self.whole_effort(root)
        chores = timing.LIMIT_FACTOR["cpu"] * effort.seconds
        rest = timing.LIMIT_FACTOR[machine.device] * machine.seconds(replace(effort, seconds=0))
        return ceil((timing.LIMIT_SECONDS + chores + rest) / 60)

    def require_room(self, rule: str) -> None:
        have, need = machine_memory(), sum(self.memory.values())
        if need > have:
            raise InputError(
                f"{max(self.memory, key=self.memory.__getitem__)}: a {rule} job would need about "
                f"{need / 1e9:,.0f} GB of memory, and this machine has {have / 1e9:,.0f} GB. "
                "Lower it, or submit to a cluster."
            )


class Estimates:
    def __init__(self, sources: Sources) -> None:
        self.sources, self.transfer = sources, sources.settings.transfer

    def patches(self, name: str, threads: int = 0) -> Request:
        """With `threads`, from the source's files. Without, from other patches."""
        # A thread may hold a photo of 200 megapixels, and the corpus may be far larger than `rows`.
        values, source = prod(self._shape(name)), self.sources.origin(name).source
        effort, spare = Effort(seconds=timing.VALUE * values), 1500 + 1000 * threads
        return Request(self._rows(name, 4.5), effort, spare, 4 * values, source * bool(threads))

    def whitening(self, name: str) -> Request:
        (rows, width), method = self._shape(name), self.sources.origin(name).whitening
        fitting = timing.DECOMPOSING * width * (method != "none")
        effort = Effort((timing.WHITENING[method] * rows + fitting) * width**2)
        # Rows pass through in chunks, except for those that ICA is fitted on.
        memory = {f"the width of datasets.{name}": 9.0 * min(rows, 200_000) * width + 48 * width**2}
        return Request(memory, effort, disk=4 * width * (rows + 2 * width * (method != "none")))

    def training(self, course: Course, seeds: int) -> Request:
        name, epochs, _, paced_by = course[-1]
        settings, width = self.transfer, self._shape(name)[1]
        visits = split_sizes(self._shape(paced_by or name)[0])["train"]
        (first, *upper), greedy = self._weights(width), set(settings.schedules) & set(GREEDY)
        weights = 2 * (first + sum(upper))

        def epoch(kind: str, weights: int) -> Effort:
            return descent(kind, weights, visits, settings.batch_size)

        def layer(weights: int) -> Effort:
            fused = settings.optimiser == "sgd" and settings.activation == "sigmoid"
            if settings.layer == "rbm":
                return epoch("rbm", weights)
            return epoch("layer", weights) if fused else epoch("network", 2 * weights)

        whole = epochs * (JOINT in settings.schedules) + len(greedy) * settings.fine_tune_epochs
        effort = whole * epoch("module" if settings.module else "network", weights)
        shared = len(greedy) > 1 and not settings.fine_tune_epochs  # the schedules' layer 1
        effort += epochs * (len(greedy) - shared) * layer(first)
        # Layer-wise upper layers train their whole phase in the job that ends it.
        interleaved = epochs * ("interleaved" in greedy)
        above = interleaved + len(last_phase(course)) * ("layerwise" in greedy)
        effort = sum((above * layer(each) for each in upper), effort)
        if upper:  # they learn from layer 1's codes
            effort += (interleaved + len(greedy)) * epoch("forward", first)
        codes = 8 * seeds * max(settings.hidden) / width
        memory = self._rows(name, 5 + codes) | self._models(width, seeds)
        networks = len(settings.schedules) - shared
        return Request(memory, effort.stacked(seeds), disk=4 * seeds * networks * weights)

    def scoring(self, names: list[str]) -> Request:
        rows, width = sum(self._shape(n)[0] for n in names), self._shape(names[0])[1]
        # Only the test split, a sixth of the rows, is held whole.
        memory = {key: size for name in names for key, size in self._rows(name, 1).items()}
        memory |= self._models(width, min(self.transfer.seeds, self.transfer.seeds_per_job))
        # Each model takes the test split once for each of three metrics.
        passes = 3 * self.transfer.seeds * len(self.transfer.schedules)
        each = descent("forward", 2 * sum(self._weights(width)), split_sizes(rows)["test"])
        effort = passes * (10 if self.transfer.module else 1) * each
        return Request(memory, effort, 1500 + 48 * width**2 // 10**6)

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
