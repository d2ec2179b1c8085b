"""What the studies need of a network. Each file in learners/ holds one kind."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosswire.compute.backend import Activation, Array, Backend
from crosswire.errors import InputError
from crosswire.models.loop import InPlace, State
from crosswire.models.network import squared_errors
from crosswire.models.schedules import Turn
from crosswire.settings.training import TrainingSettings

_ROWS_AT_ONCE = 4096
# Names in a state start with these if the array lasts for one phase, or is not learned by descent.
OPTIMISER, BUFFER = "optimiser", "buffer"


@dataclass(frozen=True)
class Design:
    """All that an untrained learner is made from."""

    settings: TrainingSettings
    schedule: str
    seeds: tuple[int, ...]
    shape: tuple[int, ...]  # of a sample; rows hold it flat
    output: Activation  # what can reach the data's values
    classes: int = 0  # if any, end-to-end training fits a classifier on top, and not the decoder
    draw: tuple[int, ...] = ()  # another address gives other initial weights
    blank: bool = False  # whether all the weights will be given, so that none need be drawn

    @property
    def inputs(self) -> int:
        return prod(self.shape)

    @property
    def corruptions(self) -> tuple[float, ...]:
        return self.settings.corruptions(self.schedule)


class Examples(NamedTuple):
    rows: Array  # (1, samples, inputs)
    labels: Array | None = None  # (1, samples, classes), one-hot


class Epoch(NamedTuple):
    """A turn, with the data and the randomness for it."""

    turn: Turn
    examples: Examples
    order: Array  # (S, visits) int32: the rows to visit
    keys: Array  # (S,): for `Backend.loop` or `Backend.row_keys`


class Learner(InPlace, ABC):
    """One model for each of S seeds. Signals are (S or 1, samples, units), on the back end.

    Its state is `arrays`: each has a leading axis of seeds, and is only ever changed in place.
    """

    depth = 1  # the layers that have codes of their own

    def __init__(self, backend: Backend, design: Design) -> None:
        super().__init__(backend, {})
        self.design, self.settings = design, design.settings

    @abstractmethod
    def train(self, epoch: Epoch) -> Array:
        """Take an epoch's steps, and return each seed's summed loss along the way."""

    @abstractmethod
    def encode(self, inputs: Array) -> Array:
        """The top code of unmasked inputs."""

    @abstractmethod
    def decode(self, code: Array) -> Array:
        """The inputs that a top code stands for."""

    def probabilities(self, inputs: Array) -> Array:
        """(S, samples, classes), from the classifier of a design with `classes`."""
        raise InputError(f"The learner {self.settings.learner} cannot learn from labels.")

    def encode_masked(self, inputs: Array, rows: slice) -> Array:
        """The top code of the samples `rows` of a split, under the masks for scoring."""
        share = self.design.corruptions[0]
        return self.encode(self.backend.mask(inputs, self.scoring_keys(0, rows), share))

    def loss(self, part: int, examples: Examples) -> NDArray[np.float64]:
        """Each seed's mean of the loss that the turns of `part` descend."""
        return self.error(examples.rows, masked=True)

    def error(self, data: Array, masked: bool = False) -> NDArray[np.float64]:
        """Each seed's mean squared error of reconstruction, summed over units."""

        def errors(rows: slice) -> Array:
            inputs = data[:, rows]
            code = self.encode_masked(inputs, rows) if masked else self.encode(inputs)
            return squared_errors(self.decode(code), inputs)

        return self.mean_over(data, errors)

    def codes(self, inputs: Array) -> list[Array]:
        """Each layer's code."""
        return [self.encode(inputs)]

    def maps(self, inputs: Array) -> list[tuple[NDArray[Any], NDArray[Any]]]:
        """Each layer's encoder and decoder, as (S, inputs, units) on the host.

        Here both are the least-squares map from the code of `inputs` back to them.
        """
        rows, codes = self.backend.host(inputs)[0], self.backend.host(self.encode(inputs))
        fitted = np.array([np.linalg.lstsq(c - c.mean(0), rows)[0].T for c in codes])
        return [(fitted, fitted)]

    def cost(self, part: int) -> float:
        """The work of a turn of `part`, in any unit."""
        return 1

    def learned(self) -> State:
        """The state that outlasts a phase."""
        return {name: a for name, a in self.state().items() if not name.startswith(OPTIMISER)}

    def scoring_keys(self, depth: int, rows: slice) -> Array:
        """Every model of a seed is scored under the same masks, so that scores are paired."""
        keys = self.backend.keys(self.design.seeds, "score", depth)
        return self.backend.row_keys(keys, rows.stop, rows.start)

    def mean_over(self, data: Array, measure: Callable[[slice], Array]) -> NDArray[np.float64]:
        """Each seed's mean of `measure`, which gives (S, samples) for some of `data`'s rows."""
        total = self.backend.xp.zeros(len(self.design.seeds))
        for rows in chunks(data.shape[1]):
            total += measure(rows).sum(-1, dtype=np.float64)
        return self.backend.host(total / data.shape[1])


def create(backend: Backend, design: Design, state: State | None = None) -> Learner:
    """The learner that the design's settings name, untrained or with `state`."""
    try:
        module = importlib.import_module(f"crosswire.learners.{design.settings.learner}")
    except ModuleNotFoundError as error:
        raise InputError(
            f"A {design.settings.learner} needs {error.name}, which is not installed. In "
            f"crosswire's checkout, `pip install '.[{error.name}]'`."
        ) from error
    learner: Learner = module.LEARNER(backend, design)
    learner.restore(state or {})
    return learner


def chunks(samples: int, size: int = _ROWS_AT_ONCE) -> Iterator[slice]:
    return (slice(start, min(start + size, samples)) for start in range(0, samples, size))


def first_output(settings: TrainingSettings, data: Array, whitened: bool = False) -> Activation:
    """Layer 1's output: a sigmoid cannot reach values outside [0, 1], so those need a line."""
    if settings.loss == "squared" and settings.output != "auto":
        return settings.output
    if not whitened and float(data.min()) >= 0 and float(data.max()) <= 1:
        return "sigmoid"
    if settings.loss == "cross_entropy":
        raise InputError("loss: cross_entropy needs unwhitened values in [0, 1]; use squared")
    return "linear"
