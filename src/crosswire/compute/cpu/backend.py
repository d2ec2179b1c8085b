"""The CPU back end. Its kernels use as many threads as NumPy's BLAS may, where that pays."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosswire.compute.backend import (
    UNITS,
    Activation,
    AnnealedRBM,
    Array,
    Backend,
    Backpropagation,
    Denoiser,
    Loop,
    Moments,
    Parameter,
    product_shape,
)
from crosswire.compute.cpu import annealing, autoencoder, elementwise, layers
from crosswire.compute.cpu.network import NetworkLoop
from crosswire.compute.cpu.threads import given

# Each panel of the denoising kernel passes over the batch's codes. Beyond this, `fused_loop` wins.
_MOST_CODES_IN_CACHE = 65_535

# Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise it may return
# a step's scratch arrays to the system each time, which makes an RBM's steps half as long again.
np.empty(16 << 20, np.uint8)


class CpuBackend(Backend):
    xp = np
    name = "cpu"
    description = "the CPU"
    working_bytes = 4 << 20  # they should stay in the cache

    def host(self, array: Array) -> NDArray[Any]:
        return np.array(array)

    @contextmanager
    def threads(self, count: int) -> Iterator[None]:
        given.append(count)
        try:
            yield
        finally:
            given.pop()

    def take(self, data: Array, rows: Array) -> Array:
        return data[np.arange(len(data))[:, None], rows]

    def dense(
        self,
        inputs: Array,
        weights: Array,
        bias: Array | None = None,
        activation: Activation = "linear",
    ) -> Array:
        return self._apply(inputs, weights, bias, activation, None, 0)[0]

    def dense_sample(
        self, inputs: Array, weights: Array, bias: Array, keys: Array, stream: int = 0
    ) -> tuple[Array, Array]:
        return self._apply(inputs, weights, bias, "sigmoid", keys, stream)

    def _apply(
        self,
        inputs: Array,
        weights: Array,
        bias: Array | None,
        activation: Activation,
        keys: Array | None,
        stream: int,
    ) -> tuple[Array, Array]:
        seeds, rows, units = product_shape(inputs, weights)
        drawn = 0 if keys is None else rows
        outputs, samples = (np.empty((seeds, count, units), np.float32) for count in (rows, drawn))
        transposed = weights.strides[1] < weights.strides[2]
        bias = np.zeros((1, units), np.float32) if bias is None else bias
        keys = np.empty((1, 0), np.uint32) if keys is None else self.array(keys, np.uint32)
        if (bias.shape[1], keys.shape[1]) != (units, drawn):
            raise ValueError(f"the bias or the keys do not suit outputs of {outputs.shape}")
        stored = self._operand(weights.mT if transposed else weights)
        layer = stored, self._operand(bias), UNITS.index(activation), transposed
        layers.apply((outputs, samples), self._operand(inputs), layer, (keys, stream))
        return outputs, samples

    def dense_gelu(self, inputs: Array, weights: Array, bias: Array) -> tuple[Array, Array]:
        sums = self.dense(inputs, weights, bias)
        slopes = np.empty_like(sums)
        elementwise.apply_gelu(*(each.reshape(-1, sums.shape[2]) for each in (sums, slopes)))
        return sums, slopes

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
        moved = [each.arrays if each else () for each in (weights, input_bias, output_bias)]
        self._descend(moved, (inputs, deltas), minus, rate, rate * 0, momentum, decay)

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
        moved = [weights, input_bias or (), output_bias or ()]
        self._descend(moved, (inputs, deltas), minus, rate, steps, 0, decay)

    def _descend(
        self,
        moved: Sequence[Sequence[Array]],
        plus: tuple[Array, Array],
        minus: tuple[Array, Array] | None,
        rate: Array,
        steps: Array,
        momentum: float,
        decay: float,
    ) -> None:
        terms = (*plus, *(minus or (term[:, :0] for term in plus)))
        rule = self._operand(rate), self._operand(steps), np.float32(momentum), np.float32(decay)
        layers.descend(moved, tuple(map(self._operand, terms)), rule)

    def uniform(self, keys: Array, units: int, stream: int = 0) -> Array:
        draws = np.empty((*keys.shape, units), np.float32)
        elementwise.fill_uniform(draws, np.ascontiguousarray(keys), stream)
        return draws

    def interpolate(self, images: Array, rows: Array, columns: Array) -> Array:
        flat = [self.array(axis).reshape(len(images), -1) for axis in (rows, columns)]
        return elementwise.interpolate(self._operand(images), *flat).reshape(rows.shape)

    def denoising_epoch(
        self, layer: Denoiser, data: Array, order: Array, keys: Array, batch_size: int, rate: float
    ) -> Array | None:
        batch_size = min(batch_size, order.shape[1])
        if batch_size * layer.encoder.shape[2] > _MOST_CODES_IN_CACHE:
            return None
        return autoencoder.train_epoch(layer, self._operand(data), order, keys, batch_size, rate)

    def fused_loop(self, task: Backpropagation, batch_size: int) -> Loop:
        data, targets = self._operand(task.data), self._operand(task.targets)
        return NetworkLoop(task._replace(data=data, targets=targets), batch_size)

    def fused_annealing(
        self, machine: AnnealedRBM, visible: Array, keys: Array, heats: NDArray[Any]
    ) -> NDArray[np.float64]:
        return np.asarray(annealing.anneal(machine, visible, keys, heats))

    def _operand(self, array: Array) -> Array:
        """One type for mapped and writable arrays, so that a kernel is compiled once."""
        view = self.array(array).view()
        view.flags.writeable = False
        return view
