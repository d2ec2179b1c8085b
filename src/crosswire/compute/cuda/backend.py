"""The CUDA back end: each primitive is one launch for all the stacked seeds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosswire.compute.backend import (
    ACTIVATIONS,
    Activation,
    Array,
    Backend,
    Denoiser,
    Loop,
    Parameter,
    Step,
    product_shape,
)
from crosswire.compute.cuda.device import Device
from crosswire.compute.cuda.layout import (
    THREADS,
    ProductLayout,
    ceiling,
    epoch_layout,
    fitting_layouts,
    product_layout,
)
from crosswire.compute.cuda.replay import ReplayedLoop


def _stride(array: Array, axis: int) -> np.int64:
    """In floats. Zero for an axis of length one, which shares one matrix among all seeds."""
    return np.int64(array.strides[axis] // 4 if array.shape[axis] > 1 else 0)


class CudaBackend(Backend):
    name = "cuda"
    working_bytes = 2 << 30

    def __init__(self, device: Device, tiling: ProductLayout | None = None) -> None:
        self.device, self.xp, self.description = device, device.xp, f"the GPU ({device.name})"
        self.tiling = tiling  # None lets each product's shape decide

    def tilings(self, kernel: str) -> list[Backend]:
        layouts = fitting_layouts(self.device.card, kernel)
        return [CudaBackend(self.device, layout) for layout in layouts]

    def host(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.get())

    def take(self, data: Array, rows: Array) -> Array:
        data, taken = self._lines(data), self._empty(*rows.shape, data.shape[2])
        source = [data, _stride(data, 0), _stride(data, 1), self.array(rows, np.int32)]
        self._elementwise("take", rows.shape, [*source, taken, data.shape[2]])
        return taken

    def uniform(self, keys: Array, units: int, stream: int = 0) -> Array:
        draws = self._empty(*keys.shape, units)
        self._elementwise(
            "uniform", keys.shape, [self.array(keys, np.uint32), stream, draws, int(units)]
        )
        return draws

    def interpolate(self, images: Array, rows: Array, columns: Array) -> Array:
        values = self._empty(*rows.shape)
        source = [self.array(images), *images.shape[1:], self.array(rows), self.array(columns)]
        self._elementwise("interpolate", (1, len(images)), [*source, values, values[0].size])
        return values

    def dense(
        self,
        inputs: Array,
        weights: Array,
        bias: Array | None = None,
        activation: Activation = "linear",
    ) -> Array:
        return self._dense(inputs, weights, bias, activation, None, 0)[0]

    def dense_sample(
        self, inputs: Array, weights: Array, bias: Array, keys: Array, stream: int = 0
    ) -> tuple[Array, Array]:
        return self._dense(inputs, weights, bias, "sigmoid", self.array(keys, np.uint32), stream)

    def _dense(
        self,
        inputs: Array,
        weights: Array,
        bias: Array | None,
        activation: Activation,
        keys: Array | None,
        stream: int,
    ) -> tuple[Array, Array]:
        (seeds, rows, columns), depth = product_shape(inputs, weights), inputs.shape[2]
        outputs = self._empty(seeds, rows, columns)
        samples = None if keys is None else self._empty(seeds, rows, columns)
        bias = None if bias is None else self.array(self.xp.broadcast_to(bias, (seeds, columns)))
        transposed = _stride(weights, 1) == 1
        self._product(
            "dense",
            [inputs, weights.mT if transposed else weights],
            {"left_deep": True, "right_deep": bool(transposed)},
            outputs.shape,
            [bias, outputs, samples, keys, stream, depth, ACTIVATIONS.index(activation)],
        )
        return outputs, samples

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
        _, rows, columns = weights.value.shape
        moved = [
            array
            for each in (weights, input_bias, output_bias)
            for array in ((each.value, each.velocity) if each else (None, None))
        ]
        self._product(
            "descend",
            [inputs, deltas, *(minus or (None, None))],
            {"left_deep": False, "right_deep": False},
            weights.value.shape,
            [*moved, rate, inputs.shape[1], float(momentum), float(decay)],
            extra_blocks=ceiling(rows, THREADS) + ceiling(columns, THREADS),
        )

    def loop(self, step: Step, batch_size: int) -> Loop:
        return ReplayedLoop(self, self.device.record, step, batch_size)

    def denoising_epoch(
        self, layer: Denoiser, data: Array, order: Array, keys: Array, batch_size: int, rate: float
    ) -> Array | None:
        (seeds, inputs, hidden), samples = layer.encoder.shape, order.shape[1]
        batch_size, card = min(batch_size, samples), self.device.card
        layout = epoch_layout(card, seeds, inputs, hidden, batch_size)
        if layout is None:
            return None
        constants = layout._asdict() | {
            "shared_bytes": layout.shared_bytes,
            "tied": layer.tied,
            "linear": layer.output == "linear",
            "squared": layer.loss == "squared",
        }
        data = self.array(data)
        mail = self.xp.zeros((seeds, layout.mail_words), np.uint32)
        losses = self.xp.empty((seeds, layout.blocks * THREADS), np.float64)
        arrays = [
            *layer[:4],
            data,
            _stride(data, 0),
            self.array(order, np.int32),
            keys,
            mail,
            losses,
        ]
        wave = card.processors // layout.blocks
        for first in range(0, seeds, wave):
            numbers = [first, samples, batch_size, float(rate), float(layer.corruption)]
            grid = (min(wave, seeds - first) * layout.blocks,)
            self.device.launch("autoencoder.cu", "train_epoch", constants, grid, arrays + numbers)
        return losses.sum(1)

    def _empty(self, *shape: int) -> Array:
        return self.xp.empty(shape, np.float32)

    def _lines(self, array: Array) -> Array:
        """`array` as float32 with a contiguous last axis, copied only if it is not."""
        suitable = array.dtype == np.float32 and array.strides[2] == 4
        return array if suitable else self.array(array)

    def _elementwise(self, name: str, shape: tuple[int, int], arguments: list[Any]) -> None:
        self.device.launch("elementwise.cu", name, {}, shape[::-1], arguments)

    def _product(
        self,
        name: str,
        operands: list[Array | None],
        orientation: dict[str, bool],
        result_shape: tuple[int, int, int],
        arguments: list[Any],
        extra_blocks: int = 0,
    ) -> None:
        seeds, rows, columns = result_shape
        described, aligned = [], columns % 4 == 0
        for operand in operands:
            if operand is None:
                described += [None, np.int64(0), 0]
                continue
            lines = self._lines(operand)
            strides: list[Any] = [_stride(lines, 0), int(_stride(lines, 1))]
            described += [lines, *strides]
            floats = [lines.data.ptr // 4, lines.shape[2], *strides]
            aligned &= not any(count % 4 for count in floats)
        layout = self.tiling or product_layout(self.device.card, name, seeds, rows, columns)
        constants = (
            layout._asdict()
            | orientation
            | {"aligned": aligned, "shared_bytes": layout.shared_bytes}
        )
        grid = (layout.blocks(rows, columns) + extra_blocks, seeds)
        if 0 not in result_shape:
            described += [rows, columns, *layout.divide(rows, columns)]
            self.device.launch("layers.cu", name, constants, grid, described + arguments)
