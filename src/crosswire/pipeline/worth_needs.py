"""The memory, time and disk of the worth study's jobs. `own` is for the arms without a source."""

from itertools import pairwise

from crosswire.pipeline import timing
from crosswire.pipeline.resources import Request
from crosswire.pipeline.sources import Sources
from crosswire.pipeline.timing import Effort, descent
from crosswire.settings.training import JOINT

_USUAL_WIDTH, _TEST_ROWS = 1024, 1000
_RUNS_A_ROUND = 6  # a point of the search and its neighbours


class WorthNeeds:
    def __init__(self, sources: Sources) -> None:
        self.sources, self.settings = sources, sources.settings.worth
        self.kind = "module" if self.settings.module else "network"

    def width(self, name: str) -> int:
        return (self.sources.shape(name) or (0, _USUAL_WIDTH))[1]

    def starts(self, start: str, like: str, width: int, repeats: int) -> Request:
        settings, own = self.settings, start == like
        networks = repeats * (1 if own else 2)
        rows, weights = settings.source_updates * settings.batch_size, self._weights(width)
        passes = 1 if settings.schedules[0] == JOINT else 2
        effort = networks * passes * descent(self.kind, weights, rows, settings.batch_size)
        if shape := start in self.sources.datasets and self.sources.shape(start):
            rows = min(rows, shape[0])
        effort += Effort(0 if own else (4 * rows + timing.DECOMPOSING * width) * width**2)
        memory = self._memory(like, width, repeats) | {"worth.source_updates": 16 * rows * width}
        return Request(memory, effort, disk=4 * networks * weights)

    def search(self, target: str, own: bool, repeats: int) -> Request:
        settings, search, effort = self.settings, self.settings.search, Effort()
        labelled = self.sources.labelled(target)  # a classifier has no decoder
        weights = self._weights(self.width(target)) / (1 + labelled)
        for amount in self._amounts(target):
            batch = min(settings.batch_size, amount)
            for updates in (0, *search.updates):
                tuned = 0 < updates <= search.tuned_up_to
                runs = (_RUNS_A_ROUND + 2 * labelled) * search.rounds if tuned else 1
                effort += runs * descent(self.kind, weights, updates * batch, batch)
                effort += descent("forward", weights, runs * settings.validation_rows + _TEST_ROWS)
                effort += Effort(seconds=runs * timing.TRIAL)
        arms = 2 + settings.second_fresh if own else 3
        return Request(self._on_amounts(target, repeats), repeats * arms * effort)

    def linear(self, target: str, own: bool, repeats: int) -> Request:
        width, labelled = self.width(target), self.sources.labelled(target)
        fits = (7 if own else 3) * 10 if labelled else 1
        effort = Effort()
        for amount in self._amounts(target):
            side = min(amount, width)
            bases = own * (2 * amount * width * side + timing.DECOMPOSING * side**3)
            effort += Effort(bases, seconds=fits * timing.LINEAR_FIT)
        return Request(self._on_amounts(target, repeats), repeats * effort)

    def _amounts(self, target: str) -> list[int]:
        """Those that the target has rows for."""
        shape, (first, *larger) = self.sources.shape(target), self.settings.amounts
        return [first, *(amount for amount in larger if not shape or amount < shape[0] / 2)]

    def _on_amounts(self, target: str, repeats: int) -> dict[str, float]:
        width, rows = self.width(target), self.settings.amounts[-1] + _TEST_ROWS + 100
        return self._memory(target, width, repeats) | {"worth.amounts": 16 * repeats * rows * width}

    def _memory(self, like: str, width: int, repeats: int) -> dict[str, float]:
        return {
            "worth.hidden or worth.repeats_per_job": 48 * repeats * self._weights(width),
            f"the width of {like}": 32 * width**2,
        }

    def _weights(self, width: int) -> int:
        return 2 * sum(a * b for a, b in pairwise((width, *self.settings.hidden)))
