"""A network's epoch of back-propagation as one compiled loop.

A step has two rounds of tasks. First each block of the batch's samples goes up through the layers
and down again. Then each panel of weights has its gradient made and spent while it is in cache.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy import float32, uint32

from crosswire.compute.backend import OBJECTIVES, UNITS, Array, Backpropagation
from crosswire.compute.cpu.elementwise import activate, addresses, move
from crosswire.compute.cpu.jit import helper, inlined, kernel
from crosswire.compute.cpu.matrices import (
    FEWEST_ACROSS_LANES,
    TALL,
    add_outer,
    add_rows,
    aligned,
    block_for,
    copy,
    floats_at,
    multiply,
    padded_samples,
    pasted_in,
    room_to_multiply,
    room_to_sum,
    stride,
)
from crosswire.compute.cpu.scalars import ONE, TWO, ZERO, branch, draw, sigmoid, softplus
from crosswire.compute.cpu.threads import claim, finish, threads_for, together, wait_for

_CROSS_ENTROPY, _SOFTMAX = map(OBJECTIVES.index, ("cross_entropy", "softmax"))

# One seed's layer. Arrays are given by their addresses.
_LAYER = np.dtype(
    [
        *((name, np.intp) for name in ("inputs", "outputs", "activation", "transposed")),
        ("twin", np.intp),  # the last layer with the same weights, which is itself unless tied
        *((name, np.intp) for name in ("entering", "leaving")),  # the batch's signals
        ("deltas", np.intp),  # on the way up, the slopes of what leaves
        *((name, np.intp, 3) for name in ("weights", "bias")),  # and their moments, or 0
        ("corruption", float32),
    ],
    align=True,
)


@inlined
def _samples(address: int, units: int, first: int, last: int) -> Any:
    return floats_at(address + 4 * first * stride(units), (last - first, stride(units)))


@inlined
def _stored_shape(layer: Any) -> tuple[int, int]:
    return (layer.outputs, layer.inputs) if layer.transposed else (layer.inputs, layer.outputs)


@inlined
def _three(values: Any) -> tuple[int, int, int]:
    return values[0], values[1], values[2]


@helper
def _mask(values: Any, key: Any, share: Any) -> None:
    for unit in range(len(values)):
        values[unit] = values[unit] if draw(key, unit) >= share else ZERO


@helper
def _output_deltas(
    sums: Any, deltas: Any, bias: Any, targets: Any, activation: int, objective: int
) -> Any:
    """Set one sample's deltas in the last layer, and return its loss."""
    loss = ZERO
    if objective == _CROSS_ENTROPY:
        for i in range(len(bias)):
            value = sums[i] + bias[i]
            loss += softplus(value) - targets[i] * value
            deltas[i] = sigmoid(value) - targets[i]
    elif objective == _SOFTMAX:
        highest, total = float32(-np.inf), ZERO
        for i in range(len(bias)):
            sums[i] += bias[i]
            highest = max(highest, sums[i])
        for i in range(len(bias)):
            deltas[i] = np.exp(sums[i] - highest)
            total += deltas[i]
            loss -= targets[i] * (sums[i] - highest)
        for i in range(len(bias)):
            deltas[i] = deltas[i] / total - targets[i]
        loss += np.log(total)
    else:
        activate(sums, deltas, bias, activation)
        for i in range(len(bias)):
            error = sums[i] - targets[i]
            loss += error * error
            deltas[i] *= TWO * error
    return loss


@pasted_in
def _go_up(layers: Any, first: int, last: int, key: Any, at: int, few: bool, room: Any) -> None:
    """Take samples up to the last layer's sums. The batch is `at` that position in its epoch."""
    for depth in range(len(layers)):
        layer = layers[depth]
        entering = _samples(layer.entering, layer.inputs, first, last)
        if layer.corruption:
            below = _samples(layers[depth - 1].deltas, layer.inputs, first, last)
            for sample in range(last - first):
                own_key = branch(branch(key, uint32(at + first + sample)), uint32(depth))
                _mask(entering[sample, : layer.inputs], own_key, layer.corruption)
                if depth:
                    _mask(below[sample, : layer.inputs], own_key, layer.corruption)
        leaving = _samples(layer.leaving, layer.outputs, first, last)
        weights = floats_at(layer.weights[0], _stored_shape(layer))
        multiply(leaving, entering, last - first, weights, layer.transposed == 1, few, room)
        if depth < len(layers) - 1:
            slopes = _samples(layer.deltas, layer.outputs, first, last)
            bias = floats_at(layer.bias[0], layer.outputs)
            for sample in range(last - first):
                activate(leaving[sample], slopes[sample], bias, layer.activation)


@pasted_in
def _go_down(layers: Any, first: int, last: int, few: bool, spare: Any, room: Any) -> None:
    for depth in range(len(layers) - 1, 0, -1):
        layer = layers[depth]
        deltas = _samples(layer.deltas, layer.outputs, first, last)
        sums = floats_at(spare.ctypes.data, (last - first, stride(layer.inputs)))
        weights = floats_at(layer.weights[0], _stored_shape(layer))
        multiply(sums, deltas, last - first, weights, layer.transposed == 0, few, room)
        below = _samples(layers[depth - 1].deltas, layer.inputs, first, last)
        for sample in range(last - first):
            slopes, arriving = below[sample], sums[sample]
            for unit in range(layer.inputs):
                slopes[unit] *= arriving[unit]


@inlined
def _factors(layer: Any, size: int) -> tuple[Any, Any]:
    """Those of the gradient of its weights, in the order in which these are stored."""
    entering = _samples(layer.entering, layer.inputs, 0, size)
    deltas = _samples(layer.deltas, layer.outputs, 0, size)
    return (deltas, entering) if layer.transposed else (entering, deltas)


@kernel
def _train_epoch(
    layers: Any,
    panels: Any,
    examples: Any,
    visits: Any,
    descent: Any,
    objective: int,
    losses: Any,
    sizes: Any,
    tally: Any,
) -> None:
    """One thread's part in one seed's epoch. Each place in a batch adds its losses to `losses`."""
    (data, targets), (order, key), (block, widest, largest_panel) = examples, visits, sizes
    spare = aligned(1, max(largest_panel, block * stride(widest)))
    room, gathered = room_to_multiply(block, widest), room_to_sum()
    rate, steps_before, warmup, momentum, decay = descent
    batch_size, top_layer = len(losses), layers[len(layers) - 1]
    blocks, few = -(-batch_size // block), batch_size < FEWEST_ACROSS_LANES
    while True:
        step, task = divmod(claim(tally), blocks + len(panels))
        at = step * batch_size
        size = min(batch_size, len(order) - at)
        if size <= 0:
            return
        wait_for(tally, step * (blocks + len(panels)) + (blocks if task >= blocks else 0))
        if task >= blocks:
            depth, top, end = panels[task - blocks]
            layer, steps = layers[depth], steps_before + float32(step + 1)
            warmed, share = rate * min(steps / warmup, ONE), ONE / float32(size)
            if top == end:
                gradient = np.zeros(layer.outputs, float32)
                add_rows(gradient, _samples(layer.deltas, layer.outputs, 0, size), share)
                move(_three(layer.bias), 0, gradient, (warmed, steps, momentum, ZERO))
            else:
                columns = _stored_shape(layer)[1]
                panel = floats_at(spare.ctypes.data, (end - top, columns))
                for use in range(1 if layer.twin == depth else 2):
                    left, right = _factors(layers[layer.twin if use else depth], size)
                    add_outer(panel, columns, left, top, right, share, use > 0, gathered)
                gradient = floats_at(spare.ctypes.data, panel.size)
                move(
                    _three(layer.weights), top * columns, gradient, (warmed, steps, momentum, decay)
                )
        elif task * block < size:
            first, last = task * block, min((task + 1) * block, size)
            inputs = _samples(layers[0].entering, layers[0].inputs, 0, last)
            for sample in range(first, last):
                copy(inputs[sample], data[order[at + sample]])
            _go_up(layers, first, last, key, at, few, room)
            sums = _samples(top_layer.leaving, top_layer.outputs, 0, last)
            deltas = _samples(top_layer.deltas, top_layer.outputs, 0, last)
            bias = floats_at(top_layer.bias[0], top_layer.outputs)
            for sample in range(first, last):
                wanted = targets[order[at + sample]]
                losses[sample] += _output_deltas(
                    sums[sample], deltas[sample], bias, wanted, top_layer.activation, objective
                )
            _go_down(layers, first, last, few, spare, room)
        finish(tally)


def _panel_height(columns: int, batch_size: int) -> int:
    """Every panel passes over the batch's signals, so large batches want tall panels."""
    return TALL * max(1, 256 // columns) if batch_size > 8 else 6 * max(1, 1024 // columns)


class NetworkLoop:
    """A `Loop` that keeps its buffers from one epoch to the next."""

    def __init__(self, task: Backpropagation, batch_size: int) -> None:
        self.task, self.batch_size = task, batch_size
        layers, shapes = task.layers, [layer.weights[0].shape[1:] for layer in task.layers]
        widths = [task.data.shape[2], *(layer.bias[0].shape[1] for layer in layers)]
        stored = [
            (b, a) if each.transposed else (a, b)
            for each, (a, b) in zip(layers, pairwise(widths), strict=True)
        ]
        if shapes != stored or task.targets.shape[2] != widths[-1]:  # the kernel checks no bounds
            raise ValueError(f"layers of {shapes} do not suit the data or the targets")
        self.widest, self.weights = max(widths), sum(rows * columns for rows, columns in shapes)
        self.signals = [padded_samples(batch_size, width) for width in widths]
        self.deltas = [padded_samples(batch_size, width) for width in widths[1:]]
        self.table = np.zeros((len(task.total), len(layers)), _LAYER)
        twins = {id(layer.weights[0]): depth for depth, layer in enumerate(layers)}
        panels, self.largest_panel = [], 0
        for depth, (layer, (rows, columns)) in enumerate(zip(layers, shapes, strict=True)):
            twin = twins[id(layer.weights[0])]
            buffers = (*self.signals[depth : depth + 2], self.deltas[depth])
            for seed, row in enumerate(self.table):
                row[depth] = (
                    *(*widths[depth : depth + 2], UNITS.index(layer.activation), layer.transposed),
                    *(twin, *(buffer.ctypes.data for buffer in buffers)),
                    *(addresses([each[seed] for each in arrays]) for arrays in layer[:2]),
                    layer.corruption,
                )
            if depth not in self.table["twin"][0, :depth]:
                height = min(rows, _panel_height(columns, batch_size))
                panels += [(depth, top, min(top + height, rows)) for top in range(0, rows, height)]
                self.largest_panel = max(self.largest_panel, height * columns)
            panels.append((depth, 0, 0))  # no rows stands for the bias
        self.panels = np.array(panels)

    def __call__(self, order: Array, keys: Array, rate: Any) -> None:
        task, descent = self.task, self.task.descent
        batch_size, steps = self.batch_size, -(-order.shape[1] // self.batch_size)
        # Moving a weight takes about as long as a pass of 8 samples.
        threads = threads_for(3 * self.weights * (batch_size + 8), steps)
        sizes = block_for(batch_size, threads), self.widest, self.largest_panel
        for seed, own_rate in enumerate(np.full(len(order), rate, float32)):
            losses = np.zeros(batch_size)
            numbers = descent.steps[seed], max(descent.warmup, 1), descent.momentum, descent.decay
            examples = tuple(part[seed % len(part)] for part in (task.data, task.targets))
            visits = np.array(order[seed], np.int32), keys[seed]
            rule, objective = (own_rate, *map(float32, numbers)), OBJECTIVES.index(task.objective)
            network = self.table[seed], self.panels
            together(
                threads, _train_epoch, *network, examples, visits, rule, objective, losses, sizes
            )
            task.total[seed] += losses.sum()
        if descent.counts_steps:
            descent.steps[...] += steps
