"""A denoising autoencoder's epoch as one compiled loop.

Weights are visited in panels of a few input units, so that a panel is fetched once a step: a
decoder panel is applied, back-propagated through and updated while it is in cache, and an encoder
panel receives the previous step's update just before it is applied.
"""

from typing import Any

import numpy as np
from numpy import float32, uint32

from crosswire.compute.cpu.jit import helper, inlined, kernel
from crosswire.compute.cpu.scalars import ONE, TWO, ZERO, branch, draw, sigmoid, softplus
from crosswire.compute.cpu.tiles import product

TALLEST_PANEL = 192
# Rows a multiple of this many floats apart would compete for a few cache sets.
CROWDED, LINE = 128, 16
# Decoding spreads the batch across a vector's lanes, which a tiny batch would leave empty.
FEWEST_ACROSS_LANES = 4


@inlined
def _panel_height(hidden: int, batch_size: int) -> int:
    """Every panel passes over the batch's codes, so codes that outgrow the cache want few panels.

    A tiny batch waits on a wide layer's weights instead, which arrive fastest a few rows at a time.
    """
    if batch_size < FEWEST_ACROSS_LANES and hidden > 512:
        return 12
    return 48 if hidden * batch_size <= 32_768 else TALLEST_PANEL


@helper
def _corrupt(noisy: Any, data: Any, rows: Any, key: Any, position: int, share: Any) -> None:
    for sample in range(len(rows)):
        source, masked = data[rows[sample]], noisy[sample]
        mask_key = branch(uint32(branch(key, uint32(position + sample))), uint32(0))
        for unit in range(len(source)):
            value = source[unit]
            masked[unit] = value if draw(mask_key, unit) >= share else ZERO


@helper
def _add_dots(sums: Any, panel: Any, codes: Any, hidden: int) -> None:
    for unit in range(len(sums)):
        for sample in range(sums.shape[1]):
            weights, code, total = panel[unit], codes[sample], ZERO
            for i in range(hidden):
                total += weights[i] * code[i]
            sums[unit, sample] += total


@helper
def _output_deltas(sums: Any, targets: Any, linear: bool, squared: bool) -> Any:
    """Replace the output units' sums by the loss's slope there, and return the loss."""
    loss = ZERO
    if linear:
        for i in range(len(sums)):
            error = sums[i] - targets[i]
            loss += error * error
            sums[i] = TWO * error
    elif squared:
        for i in range(len(sums)):
            output = sigmoid(sums[i])
            error = output - targets[i]
            loss += error * error
            sums[i] = TWO * error * output * (ONE - output)
    else:
        for i in range(len(sums)):
            loss += softplus(sums[i]) - targets[i] * sums[i]
            sums[i] = sigmoid(sums[i]) - targets[i]
    return loss


@kernel
def train_epoch(
    encoder: Any,
    encoder_bias: Any,
    decoder: Any,
    decoder_bias: Any,
    data: Any,
    order: Any,
    key: Any,
    rate: Any,
    corruption: Any,
    linear: bool,
    squared: bool,
    scratch: tuple[Any, ...],
) -> float:
    """Train one seed and return its summed loss. The rows of all matrices may be padded."""
    inputs, hidden = len(decoder_bias), len(encoder_bias)
    noisy, last_noisy, codes, code_deltas, codes_by_unit, panel_sums, panel_targets = scratch
    batch_size, height = len(noisy), _panel_height(hidden, len(noisy))
    loss, last_size = 0.0, 0
    for position in range(0, len(order), batch_size):
        rows = order[position : position + batch_size]
        size = len(rows)
        step = -rate / float32(size)
        noisy, last_noisy = last_noisy, noisy
        _corrupt(noisy, data, rows, key, position, corruption)

        code, code_delta = codes[:size, :hidden], code_deltas[:size, :hidden]
        for top in range(0, inputs, height):
            end = min(top + height, inputs)
            panel = encoder[top:end, :hidden]
            product(panel, last_noisy[:last_size, top:end].T, code_deltas, ONE, True)
            product(code, noisy[:size, top:end], panel, ONE, top > 0)
        for sample in range(size):
            values = codes[sample]
            for unit in range(hidden):
                values[unit] = sigmoid(values[unit] + encoder_bias[unit])
            for unit in range(hidden):
                codes_by_unit[unit, sample] = values[unit]

        for top in range(0, inputs, height):
            end = min(top + height, inputs)
            panel, bias = decoder[top:end, :hidden], decoder_bias[top:end]
            stride = size + LINE * (size % CROWDED == 0)
            flat_deltas = panel_sums[: len(panel) * stride]
            wide = flat_deltas.reshape(len(panel), stride)
            deltas = wide[:, :size]
            for unit in range(len(panel)):
                for sample in range(size):
                    wide[unit, sample] = bias[unit]
            targets = panel_targets[: len(panel) * stride].reshape(len(panel), stride)
            for sample in range(size):
                source = data[rows[sample], top:end]
                for unit in range(len(panel)):
                    targets[unit, sample] = source[unit]
            if size < FEWEST_ACROSS_LANES:
                _add_dots(deltas, decoder[top:end], codes, hidden)
            else:
                product(deltas, panel, codes_by_unit, ONE, True)
            if stride == size:
                loss += _output_deltas(flat_deltas, panel_targets, linear, squared)
            else:
                for unit in range(len(panel)):
                    loss += _output_deltas(wide[unit, :size], targets[unit], linear, squared)
            product(code_delta, deltas.T, panel, ONE, top > 0)
            product(panel, deltas, code, step, True)
            for unit in range(len(panel)):
                total = ZERO
                for sample in range(size):
                    total += wide[unit, sample]
                bias[unit] += step * total

        for sample in range(size):
            values, slopes = codes[sample], code_deltas[sample]
            for unit in range(hidden):
                slopes[unit] *= step * values[unit] * (ONE - values[unit])
                encoder_bias[unit] += slopes[unit]
        last_size = size
    product(encoder[:, :hidden], noisy[:last_size, :inputs].T, code_deltas, ONE, True)
    return loss


def padded(rows: int, columns: int) -> Any:
    """A matrix whose rows start on cache lines an odd number apart, so that they share no set."""
    stride = (-(-columns // LINE) | 1) * LINE
    buffer = np.zeros(rows * stride + LINE, float32)
    start = -buffer.ctypes.data // 4 % LINE
    return buffer[start : start + rows * stride].reshape(rows, stride)


def workspace(inputs: int, hidden: int, batch_size: int) -> tuple[Any, ...]:
    """The `scratch` of `train_epoch`."""
    shapes = [(batch_size, inputs)] * 2 + [(batch_size, hidden)] * 2 + [(hidden, batch_size)]
    panels = (padded(1, TALLEST_PANEL * (batch_size + LINE))[0] for _ in range(2))
    return (*(padded(*shape) for shape in shapes), *panels)
