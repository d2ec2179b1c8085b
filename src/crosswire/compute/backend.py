"""What a back end supplies.

Arrays are float32 with a leading axis of stacked seeds, S: inputs are (S, batch, units), weights
(S, inputs, outputs) and biases (S, units). Data that all seeds share has a leading axis of 1.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from crosswire.compute.adam import adam, adam_factors
from crosswire.compute.gelu import gate_input, value_and_slope
from crosswire.compute.randomness import address_keys, branch
from crosswire.errors import InputError

Array = Any  # a NumPy or a CuPy array, by back end
Activation = Literal["linear", "sigmoid", "relu"]
Unit = Activation | Literal["gelu"]
Loss = Literal["squared", "cross_entropy"]
# `cross_entropy` needs sigmoid outputs, and `softmax` linear ones.
Objective = Loss | Literal["half_squared", "softmax"]

ACTIVATIONS: tuple[Activation, ...] = ("linear", "sigmoid", "relu")
UNITS: tuple[Unit, ...] = (*ACTIVATIONS, "gelu")
OBJECTIVES: tuple[Objective, ...] = ("squared", "cross_entropy", "softmax")  # that can be fused


class Batch(NamedTuple):
    """What changes from one step to the next."""

    rows: Array  # (S, batch) int32: which rows of the data
    keys: Array  # (S, batch) uint32: each row's source of randomness
    rate: Array  # (S,) float32: the learning rate


Step = Callable[[Batch], None]
Loop = Callable[[Array, Array, ArrayLike], None]


@dataclass
class Parameter:
    """A C-ordered array that `descend` moves in place, with its velocity if it has momentum."""

    value: Array
    velocity: Array | None = None

    @property
    def arrays(self) -> list[Array]:
        return [self.value] if self.velocity is None else [self.value, self.velocity]


class Moments(NamedTuple):
    """C-ordered arrays that `descend_adam` moves in place."""

    value: Array
    mean: Array  # of the gradient
    square: Array


class Denoiser(NamedTuple):
    """A denoising autoencoder as the fused kernels see it."""

    encoder: Array  # (S, inputs, hidden)
    encoder_bias: Array  # (S, hidden)
    decoder: Array  # (S, inputs, hidden); the encoder itself when the weights are tied
    decoder_bias: Array  # (S, inputs)
    corruption: float
    output: Activation
    loss: Loss

    @property
    def tied(self) -> bool:
        return self.decoder is self.encoder


class FusedLayer(NamedTuple):
    """A layer as the fused kernels see it. Each array is C-ordered, with its moments after it."""

    weights: Sequence[Array]  # (S, inputs, outputs), or (S, outputs, inputs) if `transposed`
    bias: Sequence[Array]
    activation: Unit
    transposed: bool
    corruption: float  # of what enters it


class Descent(NamedTuple):
    """An optimiser as the fused kernels see it. It is Adam if each array has two moments."""

    steps: Array  # (S,): those taken so far, if it `counts_steps`
    counts_steps: bool
    warmup: int
    momentum: float
    decay: float


class Backpropagation(NamedTuple):
    """A network that learns to give `targets` from masked `data`."""

    layers: Sequence[FusedLayer]
    descent: Descent
    objective: Objective
    data: Array  # (S or 1, samples, inputs)
    targets: Array
    total: Array  # (S,), to which the losses are added


class AnnealedRBM(NamedTuple):
    """A binary machine of one seed as the fused kernels see it."""

    weights: Array  # (1, visible, hidden)
    hidden_bias: Array
    base: Array  # the visible biases at a heat of 0
    shift: Array  # what a heat of 1 adds to them


def softplus(xp: Any, sums: Array) -> Array:
    """log(1 + exp(sums)), without overflow."""
    return xp.maximum(sums, 0) + xp.log1p(xp.exp(-xp.minimum(abs(sums), 30)))


def product_shape(inputs: Array, weights: Array) -> tuple[int, int, int]:
    """The shape of inputs @ weights. Kernels check no bounds, so a mismatch is refused here."""
    seeds = max(len(inputs), len(weights))
    if inputs.shape[2] != weights.shape[1] or {len(inputs), len(weights)} - {1, seeds}:
        raise ValueError(f"cannot multiply {inputs.shape} by {weights.shape}")
    return seeds, inputs.shape[1], weights.shape[2]


class Backend(ABC):
    xp: Any  # numpy or cupy
    name: Literal["cpu", "cuda"]
    description: str
    working_bytes: int  # of models that are best trained side by side, with their optimisers

    def array(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> Array:
        """`values` on this device, C-ordered. Nothing is copied if they are so already."""
        return self.xp.asarray(values, dtype=dtype, order="C")

    @abstractmethod
    def host(self, array: Array) -> NDArray[Any]:
        """A NumPy copy."""

    def tilings(self, kernel: Literal["dense", "descend"]) -> Sequence["Backend"]:
        """A back end for each way in which this one may tile `kernel`, held to that way."""
        return [self]

    @contextmanager
    def threads(self, count: int) -> Iterator[None]:
        """Within the block, a CPU's kernels use up to `count` threads, whatever BLAS does."""
        yield

    @contextmanager
    def memory_advice(self, advice: str) -> Iterator[None]:
        """Turn running out of memory within the block into a message that ends with `advice`."""
        try:
            yield
        except MemoryError as error:
            raise InputError(f"{self.description} is out of memory ({error}). {advice}") from error

    def keys(self, seeds: Sequence[int], *address: int | str) -> Array:
        """(S,) uint32: one key for each seed, a function of it and of `address` alone."""
        return self.array(address_keys(seeds, *address), np.uint32)

    def row_keys(self, keys: Array, stop: int, start: int = 0) -> Array:
        """(S, stop - start) uint32: a key for each position under each of `keys`."""
        return branch(keys[:, None], self.xp.arange(start, stop, dtype=np.uint32))

    @abstractmethod
    def take(self, data: Array, rows: Array) -> Array:
        """(S, batch, units): each seed's `rows` of `data`, which is (S or 1, samples, units)."""

    @abstractmethod
    def dense(
        self,
        inputs: Array,
        weights: Array,
        bias: Array | None = None,
        activation: Activation = "linear",
    ) -> Array:
        """activation(inputs @ weights + bias). `weights` may be a view such as `weights.mT`."""

    def dense_gelu(self, inputs: Array, weights: Array, bias: Array) -> tuple[Array, Array]:
        """A layer of GELU units, and their slopes."""
        sums = self.dense(inputs, weights, bias)
        return value_and_slope(sums, 0.5 + 0.5 * self.xp.tanh(0.5 * gate_input(sums)))

    @abstractmethod
    def descend(
        self,
        weights: Parameter,
        inputs: Array,
        deltas: Array,
        rate: Array,
        *,
        minus: tuple[Array, Array] | None = None,
        input_bias: Parameter | None = None,
        output_bias: Parameter | None = None,
        momentum: float = 0.0,
        decay: float = 0.0,
    ) -> None:
        """Take one step against the batch's mean of the outer products of `inputs` and `deltas`.

        The biases move against the means of `inputs` and of `deltas`. `minus` is a second such
        pair, whose statistics are subtracted. For each parameter,
        velocity = momentum * velocity - rate * (gradient + decay * value), and value += velocity.
        Biases do not decay. `rate` is (S,).
        """

    def descend_adam(
        self,
        weights: Moments,
        inputs: Array,
        deltas: Array,
        rate: Array,
        steps: Array,
        *,
        minus: tuple[Array, Array] | None = None,
        input_bias: Moments | None = None,
        output_bias: Moments | None = None,
        decay: float = 0.0,
    ) -> None:
        """As `descend`, by the rule in adam.py. `steps` is (S,), and counts this one."""

        def move(moments: Moments, gradient: Array, decay: float) -> None:
            shape = (-1,) + (1,) * (gradient.ndim - 1)
            factors = (factor.reshape(shape) for factor in adam_factors(rate, steps, decay))
            for array, values in zip(moments, adam(*moments, gradient, *factors), strict=True):
                array[...] = values

        share = np.float32(1 / deltas.shape[1])
        gradient = self.dense(inputs.mT, deltas * share)
        if minus:
            gradient -= self.dense(minus[0].mT, minus[1] * share)
        move(weights, gradient, decay)
        for side, (bias, terms) in enumerate([(input_bias, inputs), (output_bias, deltas)]):
            if bias is not None:
                move(bias, (terms - minus[side] if minus else terms).mean(1), 0)

    @abstractmethod
    def uniform(self, keys: Array, units: int, stream: int = 0) -> Array:
        """(S, batch, units) in [0, 1) from (S, batch) keys. Streams are independent draws."""

    def normal(self, keys: Array, units: int, stream: int = 0) -> Array:
        """Standard normal draws, addressed like `uniform`."""
        draws = self.uniform(keys, 2 * units, stream)
        radius = self.xp.sqrt(-2 * self.xp.log1p(-draws[..., :units]))
        return radius * self.xp.cos(np.float32(2 * np.pi) * draws[..., units:])

    def sample(self, probabilities: Array, keys: Array, stream: int = 0) -> Array:
        """Ones with the given probabilities, else zeros."""
        draws = self.uniform(keys, probabilities.shape[-1], stream)
        return (draws < probabilities).astype(np.float32)

    def mask(self, inputs: Array, keys: Array, share: float, stream: int = 0) -> Array:
        """`inputs` with each value set to zero with probability `share`."""
        return inputs * (self.uniform(keys, inputs.shape[-1], stream) >= np.float32(share))

    def dense_sample(
        self, inputs: Array, weights: Array, bias: Array, keys: Array, stream: int = 0
    ) -> tuple[Array, Array]:
        """A sigmoid layer's probabilities and a sample of them."""
        probabilities = self.dense(inputs, weights, bias, "sigmoid")
        return probabilities, self.sample(probabilities, keys, stream)

    @abstractmethod
    def interpolate(self, images: Array, rows: Array, columns: Array) -> Array:
        """Each of (N, height, width) `images` read bilinearly at its (N, ...) coordinates.

        Coordinates beyond an edge read the edge.
        """

    def loop(self, step: Step, batch_size: int) -> Loop:
        """A function `(order, keys, rate)` that runs `step` over one epoch's batches.

        `order` is (S, samples) int32 on this device, `keys` comes from `keys`, and `rate` is a
        number or one for each seed. The last batch may be short. Keep the function for all epochs:
        a GPU records the step's kernels and replays them. So a step uses only the primitives and
        `xp`'s elementwise operations and reductions (no `@`, no transfers), and changes arrays only
        in place.
        """

        def run(order: Array, keys: Array, rate: ArrayLike) -> None:
            rates = self.array(np.full(len(order), rate))
            row_keys = self.row_keys(keys, order.shape[1])
            for start in range(0, order.shape[1], batch_size):
                part = np.s_[:, start : start + batch_size]
                step(Batch(order[part], row_keys[part], rates))

        return run

    @abstractmethod
    def denoising_epoch(
        self, layer: Denoiser, data: Array, order: Array, keys: Array, batch_size: int, rate: float
    ) -> Array | None:
        """Train `layer` for an epoch in one fused kernel, and return each seed's summed loss.

        Equal, within rounding, to `loop` over the autoencoder's step. Does nothing and returns
        None where the layer's shape does not suit the kernel.
        """

    def fused_loop(self, task: Backpropagation, batch_size: int) -> Loop | None:
        """A faster `loop` over the network's step, equal within rounding, if there is one."""
        return None

    def fused_annealing(
        self, machine: AnnealedRBM, visible: Array, keys: Array, heats: NDArray[Any]
    ) -> NDArray[np.float64] | None:
        """Each chain's log weight, as by models/likelihood.py's steps, if there is a kernel."""
        return None
