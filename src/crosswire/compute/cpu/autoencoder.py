"""A denoising autoencoder's epoch as one compiled loop.

Weights are visited in panels of a few input units, so that a panel is fetched once a step: a
decoder panel is applied, back-propagated through and updated while it is in cache, and an encoder
panel receives the previous step's update just before it is applied. Threads share the panels in a
few parts, each of which has its own sums for the code.

Each bias is kept as the weights from one more unit that is always on, so the products add and
update it too: the encoder's is a last row, and the decoder's a last column.
"""

from typing import Any

import numpy as np
from numpy import float32, uint32

from crosswire.compute.backend import Denoiser
from crosswire.compute.cpu.jit import helper, inlined, kernel
from crosswire.compute.cpu.matrices import (
    FEWEST_ACROSS_LANES,
    LINE,
    borrowed,
    fetch_ahead,
    floats_at,
    padded,
    padded_samples,
    pasted_in,
    rounded_up,
    transpose,
)
from crosswire.compute.cpu.scalars import ONE, TWO, ZERO, branch, draw, sigmoid, softplus
from crosswire.compute.cpu.threads import claim, finish, threads_for, together, wait_for
from crosswire.compute.cpu.tiles import LANES, product

_TALLEST_PANEL = 192
# Rows a multiple of this many floats apart would compete for a few cache sets.
_CROWDED = 128
_MOST_PARTS, _FEWEST_WEIGHTS_IN_A_PART, _FEWEST_INPUTS_IN_A_PART = 8, 65_536, 192


@inlined
def _panel_height(hidden: int, batch_size: int) -> int:
    """Every panel passes over the batch's codes, so codes that outgrow the cache want few panels.

    A tiny batch waits on a wide layer's weights instead, which arrive fastest a few rows at a time.
    """
    if batch_size < FEWEST_ACROSS_LANES and hidden > 512:
        return 12
    return 48 if hidden * batch_size <= 32_768 else _TALLEST_PANEL


@helper
def _corrupt(
    clean: Any, noisy: Any, data: Any, rows: Any, masks: Any, first: int, last: int
) -> None:
    key, position, share = masks
    for sample in range(len(rows)):
        source = data[rows[sample], first:last]
        whole, masked = clean[sample, first:last], noisy[sample, first:last]
        mask_key = branch(branch(key, uint32(position + sample)), uint32(0))
        for unit in range(len(source)):
            whole[unit] = value = source[unit]
            masked[unit] = value if draw(mask_key, first + unit) >= share else ZERO


@helper
def _set_dots(sums: Any, panel: Any, codes: Any, units: int) -> None:
    for unit in range(len(sums)):
        for sample in range(sums.shape[1]):
            weights, code, total = panel[unit], codes[sample], ZERO
            for i in range(units):
                total += weights[i] * code[i]
            sums[unit, sample] = total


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


@pasted_in
def _decode(
    sums: Any, targets: Any, panel: Any, clean: Any, shared: Any, units: int, size: int
) -> None:
    """Set a panel's sums and their targets, both with a row for each unit."""
    codes, codes_by_unit = shared
    if size < FEWEST_ACROSS_LANES:
        _set_dots(sums[:, :size], panel, codes, units)
    else:
        product(sums[:, :size], panel[:, :units], codes_by_unit, ONE, False)
    if size % LANES:
        for sample in range(size):
            for unit in range(len(panel)):
                targets[unit, sample] = clean[sample, unit]
    else:
        transpose(targets, clean, size, len(panel), 0)


@inlined
def _flat(matrix: Any, size: int) -> Any:
    """The first rows end to end, with their padding: one long loop is faster than many short."""
    return floats_at(matrix.ctypes.data, size * matrix.shape[1])


@inlined
def _gather(parts: Any, size: int) -> Any:
    """The sum of all parts' sums, in place of the first's."""
    total = _flat(parts[0], size)
    for part in range(1, len(parts)):
        own = _flat(parts[part], size)
        for i in range(len(total)):
            total[i] += own[i]
    return total


@kernel
def _train_epoch(layer: Any, visits: Any, rule: Any, shared: Any, losses: Any, tally: Any) -> None:
    """One thread's part in one seed's epoch. The rows of all matrices are padded."""
    (data, order, key), (rate, corruption, linear, squared) = visits, rule
    encoder, decoder, data = borrowed(layer[0]), borrowed(layer[1]), borrowed(data)
    noisy, parts, clean = borrowed(shared[0]), borrowed(shared[1]), borrowed(shared[2])
    codes, code_deltas = borrowed(shared[3]), borrowed(shared[4])
    codes_by_unit = borrowed(shared[5])
    inputs, hidden, batch_size = len(encoder) - 1, layer[2], noisy.shape[1]
    height, span = _panel_height(hidden, batch_size), -(-inputs // (len(parts) * LINE)) * LINE
    scratch = padded(2, (height + LINE) * (batch_size + LINE))
    while True:
        # Each half of a step, the encoder's and then the decoder's, ends by gathering its parts.
        half, part = divmod(claim(tally), len(parts) + 1)
        number, decoding, gathering = half // 2, half % 2 == 1, part == len(parts)
        position = number * batch_size
        rows = order[position : position + batch_size]
        size, last_size = len(rows), min(position, batch_size, len(order) - position + batch_size)
        if size == 0 and (decoding or gathering or last_size <= 0):
            return  # after the last step, only its update of the encoder is left to do
        wait_for(tally, half * (len(parts) + 1) + (part if gathering else 0))
        step, first, last = -rate / float32(size), part * span, min((part + 1) * span, inputs)
        if gathering and decoding:
            values, slopes = _flat(codes, size), _flat(code_deltas, size)
            arriving = _gather(parts, size)
            for i in range(len(values)):
                slopes[i] = arriving[i] * step * values[i] * (ONE - values[i])
        elif gathering:
            values, sums = _flat(codes, size), _gather(parts, size)
            for i in range(len(values)):
                values[i] = sigmoid(sums[i])
            for sample in range(size):
                codes[sample, hidden] = ONE
            transpose(codes_by_unit, codes, size, hidden + 1, 0)
        elif decoding:
            stride = size + LINE * (size % _CROWDED == 0)
            for top in range(first, last, height):
                end = min(top + height, last)
                panel, shape = decoder[top:end], (end - top, stride)
                deltas = floats_at(scratch[0].ctypes.data, shape)
                targets = floats_at(scratch[1].ctypes.data, shape)
                own = clean[:, top:end]
                _decode(deltas, targets, panel, own, (codes, codes_by_unit), hidden + 1, size)
                for row in order[position + batch_size : position + 2 * batch_size]:
                    fetch_ahead(data[row, top:end])
                if stride == size:
                    flat = _flat(deltas, end - top), _flat(targets, end - top)
                    losses[part, 0] += _output_deltas(*flat, linear, squared)
                else:
                    for unit in range(end - top):
                        line = deltas[unit, :size], targets[unit]
                        losses[part, 0] += _output_deltas(*line, linear, squared)
                product(parts[part, :size, :hidden], deltas[:, :size].T, panel, ONE, top > first)
                whole = panel[:, : rounded_up(hidden + 1, LANES)]
                product(whole, deltas[:, :size], codes, step, True)
        else:
            now, before = noisy[number % 2], noisy[1 - number % 2]
            _corrupt(clean, now, data, rows, (key, position, corruption), first, last)
            for top in range(first, last, height):
                end = min(top + height, last)
                end += end == inputs  # the last panel also has the bias
                panel = encoder[top:end, :hidden]
                product(panel, before[:last_size, top:end].T, code_deltas, ONE, True)
                product(parts[part, :size, :hidden], now[:size, top:end], panel, ONE, top > first)
        finish(tally)


def train_epoch(
    layer: Denoiser, data: Any, order: Any, keys: Any, batch_size: int, rate: float
) -> Any:
    """Each seed's summed loss."""
    seeds, inputs, hidden = layer.encoder.shape
    most = min(inputs * hidden // _FEWEST_WEIGHTS_IN_A_PART, inputs // _FEWEST_INPUTS_IN_A_PART)
    parts = min(_MOST_PARTS, 1 << max(0, most.bit_length() - 1))
    noisy = padded(2 * batch_size, inputs + 1).reshape(2, batch_size, -1)
    noisy[..., inputs] = 1
    shared = (
        *(noisy, padded(parts * batch_size, hidden + 1).reshape(parts, batch_size, -1)),
        *(padded_samples(batch_size, units) for units in (inputs, hidden + 1, hidden + 1)),
        padded_samples(hidden + 1, batch_size),
    )
    threads = threads_for(5 * inputs * hidden * (batch_size + 4), order.shape[1] // batch_size)
    encoder = padded(inputs + 1, hidden + 1)
    decoder = encoder if layer.tied else padded(inputs, hidden + 1)
    places = (
        (encoder[:inputs, :hidden], layer.encoder),
        (encoder[inputs, :hidden], layer.encoder_bias),
        (decoder[:inputs, :hidden], layer.decoder),
        (decoder[:inputs, hidden], layer.decoder_bias),
    )
    kind = layer.output == "linear", layer.loss == "squared"
    rule, losses = (float32(rate), float32(layer.corruption), *kind), np.zeros((seeds, parts, LINE))
    for seed in range(seeds):
        for place, values in places:
            place[...] = values[seed]
        own, visits = (encoder, decoder, hidden), (data[seed % len(data)], order[seed], keys[seed])
        together(min(threads, parts), _train_epoch, own, visits, rule, shared, losses[seed])
        for place, values in places:
            values[seed] = place
    return losses.sum((1, 2))
