"""A denoising autoencoder's epoch as one compiled loop.

Weights are visited in panels of a few input units, so that a panel is fetched once a step: a
decoder panel is applied, back-propagated through and updated while it is in cache, and an encoder
panel receives the previous step's update just before it is applied. Threads share the panels in a
few parts, each of which has its own sums for the code.
"""

from typing import Any

import numpy as np
from numpy import float32, uint32

from crosswire.compute.backend import Denoiser
from crosswire.compute.cpu.jit import helper, inlined, kernel
from crosswire.compute.cpu.matrices import FEWEST_ACROSS_LANES, LINE, borrowed, padded, pasted_in
from crosswire.compute.cpu.scalars import ONE, TWO, ZERO, branch, draw, sigmoid, softplus
from crosswire.compute.cpu.threads import claim, finish, threads_for, together, wait_for
from crosswire.compute.cpu.tiles import product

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
def _corrupt(noisy: Any, data: Any, rows: Any, masks: Any, first: int, last: int) -> None:
    key, position, share = masks
    for sample in range(len(rows)):
        source, masked = data[rows[sample], first:last], noisy[sample, first:last]
        mask_key = branch(uint32(branch(key, uint32(position + sample))), uint32(0))
        for unit in range(len(source)):
            value = source[unit]
            masked[unit] = value if draw(mask_key, first + unit) >= share else ZERO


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


@pasted_in
def _decode(
    panel: Any, bias: Any, codes: Any, codes_by_unit: Any, hidden: int, sums: Any, size: int
) -> None:
    for unit in range(len(panel)):
        for sample in range(size):
            sums[unit, sample] = bias[unit]
    if size < FEWEST_ACROSS_LANES:
        _add_dots(sums[:, :size], panel, codes, hidden)
    else:
        product(sums[:, :size], panel[:, :hidden], codes_by_unit, ONE, True)


@inlined
def _gather(parts: Any, sample: int, hidden: int) -> Any:
    """The sum of all parts' sums for a sample, in place of the first's."""
    total = parts[0, sample]
    for part in range(1, len(parts)):
        own = parts[part, sample]
        for unit in range(hidden):
            total[unit] += own[unit]
    return total


@kernel
def _train_epoch(layer: Any, visits: Any, rule: Any, shared: Any, losses: Any, tally: Any) -> None:
    """One thread's part in one seed's epoch. The rows of all matrices may be padded."""
    (data, order, key), (rate, corruption, linear, squared) = visits, rule
    encoder, encoder_bias = borrowed(layer[0]), borrowed(layer[1])
    decoder, decoder_bias, data = borrowed(layer[2]), borrowed(layer[3]), borrowed(data)
    noisy, parts, codes = borrowed(shared[0]), borrowed(shared[1]), borrowed(shared[2])
    code_deltas, codes_by_unit = borrowed(shared[3]), borrowed(shared[4])
    inputs, hidden, batch_size = len(decoder_bias), len(encoder_bias), len(codes)
    height, span = _panel_height(hidden, batch_size), -(-inputs // (len(parts) * LINE)) * LINE
    scratch = padded(2, height * (batch_size + LINE))
    panel_sums, panel_targets = scratch[0], scratch[1]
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
            for sample in range(size):
                values, slopes = codes[sample], code_deltas[sample]
                arriving = _gather(parts, sample, hidden)
                for unit in range(hidden):
                    slopes[unit] = arriving[unit] * step * values[unit] * (ONE - values[unit])
                for unit in range(hidden):
                    encoder_bias[unit] += slopes[unit]
        elif gathering:
            for sample in range(size):
                values, sums = codes[sample], _gather(parts, sample, hidden)
                for unit in range(hidden):
                    values[unit] = sigmoid(sums[unit] + encoder_bias[unit])
                for unit in range(hidden):
                    codes_by_unit[unit, sample] = values[unit]
        elif decoding:
            stride = size + LINE * (size % _CROWDED == 0)
            for top in range(first, last, height):
                end = min(top + height, last)
                panel, bias = decoder[top:end, :hidden], decoder_bias[top:end]
                flat_deltas = panel_sums[: len(panel) * stride]
                wide = flat_deltas.reshape(len(panel), stride)
                targets = panel_targets[: len(panel) * stride].reshape(len(panel), stride)
                for sample in range(size):
                    source = data[rows[sample], top:end]
                    for unit in range(len(panel)):
                        targets[unit, sample] = source[unit]
                _decode(decoder[top:end], bias, codes, codes_by_unit, hidden, wide, size)
                if stride == size:
                    losses[part, 0] += _output_deltas(flat_deltas, panel_targets, linear, squared)
                else:
                    for unit in range(len(panel)):
                        own = wide[unit, :size]
                        losses[part, 0] += _output_deltas(own, targets[unit], linear, squared)
                product(parts[part, :size, :hidden], wide[:, :size].T, panel, ONE, top > first)
                product(panel, wide[:, :size], codes, step, True)
                for unit in range(len(panel)):
                    total = ZERO
                    for sample in range(size):
                        total += wide[unit, sample]
                    bias[unit] += step * total
        else:
            now, before = noisy[number % 2], noisy[1 - number % 2]
            _corrupt(now, data, rows, (key, position, corruption), first, last)
            for top in range(first, last, height):
                end = min(top + height, last)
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
    shared = (
        padded(2 * batch_size, inputs).reshape(2, batch_size, -1),
        padded(parts * batch_size, hidden).reshape(parts, batch_size, -1),
        *(padded(batch_size, hidden), padded(batch_size, hidden), padded(hidden, batch_size)),
    )
    threads = threads_for(5 * inputs * hidden * (batch_size + 4), order.shape[1] // batch_size)
    encoder = padded(inputs, hidden)
    decoder = encoder if layer.tied else padded(inputs, hidden)
    kind = layer.output == "linear", layer.loss == "squared"
    rule, losses = (float32(rate), float32(layer.corruption), *kind), np.zeros((seeds, parts, LINE))
    for seed in range(seeds):
        encoder[:, :hidden], decoder[:, :hidden] = layer.encoder[seed], layer.decoder[seed]
        own = encoder, layer.encoder_bias[seed], decoder, layer.decoder_bias[seed]
        visits = data[seed % len(data)], order[seed], keys[seed]
        together(min(threads, parts), _train_epoch, own, visits, rule, shared, losses[seed])
        layer.encoder[seed], layer.decoder[seed] = encoder[:, :hidden], decoder[:, :hidden]
    return losses.sum((1, 2))
