"""A layer's output and its update, for the steps that no fused kernel takes."""

from typing import Any

import numpy as np
from numpy import float32, uint32

from crosswire.compute.cpu.elementwise import activate, move, sample
from crosswire.compute.cpu.jit import helper, kernel
from crosswire.compute.cpu.matrices import (
    FEWEST_ACROSS_LANES,
    TALL,
    add_outer,
    block_for,
    copy,
    multiply,
    padded,
    padded_samples,
    room_to_multiply,
    room_to_sum,
    rounded_up,
)
from crosswire.compute.cpu.scalars import ONE, branch
from crosswire.compute.cpu.sparse import (
    STRIP,
    compress,
    is_sparse,
    multiply_sparse,
    room_for_a_strip,
    sparse_product,
)
from crosswire.compute.cpu.threads import claim, threads_for, together
from crosswire.compute.cpu.tiles import LANES

# Skipping zeros in a gradient reads the batch's deltas at random, so they should stay in cache.
_MOST_SPARSE_SAMPLES = 1024
_FEWEST_SPARSE_UNITS = STRIP // 2


@kernel
def _apply(
    results: Any, inputs: Any, layer: Any, draws: Any, sparse: bool, block: int, tally: Any
) -> None:
    (outputs, samples), (weights, bias, activation, transposed) = results, layer
    (keys, stream), few = draws, len(inputs) < FEWEST_ACROSS_LANES
    width, units = inputs.shape[1], len(bias)
    sums, slopes = padded_samples(block, rounded_up(units, STRIP)), np.empty(units, float32)
    strip, entering = room_for_a_strip(), padded_samples(0 if sparse else block, width)
    room = room_to_multiply(len(entering), 0 if sparse else width)
    while True:
        first = claim(tally) * block
        if first >= len(inputs):
            return
        own = inputs[first : first + block]
        if sparse:
            multiply_sparse(sums, own, weights, transposed, strip)
        else:
            for row in range(len(own)):
                copy(entering[row], own[row])
            multiply(sums, entering, len(own), weights, transposed, few, room)
        for row in range(len(own)):
            activate(sums[row], slopes, bias, activation)
            copy(outputs[first + row], sums[row, :units])
            if len(samples):
                key = branch(keys[first + row], uint32(stream))
                sample(samples[first + row], outputs[first + row], key)


def apply(results: Any, inputs: Any, layer: Any, draws: Any) -> None:
    """Fill one seed's outputs, and a sample of them unless that array is empty."""
    threads = threads_for(inputs.size * results[0].shape[1], 1)
    sparse = results[0].shape[1] >= _FEWEST_SPARSE_UNITS and is_sparse(inputs)
    together(
        threads, _apply, results, inputs, layer, draws, sparse, block_for(len(inputs), threads)
    )


@helper
def _term(inputs: Any, deltas: Any) -> tuple[bool, Any, Any]:
    """Whether to skip the inputs' zeros, the inputs, and the deltas padded to whole strips."""
    may_skip = len(inputs) <= _MOST_SPARSE_SAMPLES and deltas.shape[1] >= _FEWEST_SPARSE_UNITS
    wide = padded(len(deltas), rounded_up(deltas.shape[1], STRIP))
    for row in range(len(deltas)):
        copy(wide[row], deltas[row])
    return may_skip and is_sparse(inputs), inputs, wide


@kernel
def _descend(arrays: Any, terms: Any, rule: Any, tally: Any) -> None:
    rows, columns = terms[0].shape[1], terms[1].shape[1]
    plus, minus = _term(terms[0], terms[1]), _term(terms[2], terms[3])
    panel, room = padded(min(rows, TALL), rounded_up(columns, STRIP)), room_to_sum()
    share = ONE / float32(len(terms[0]))
    while True:
        top = claim(tally) * TALL
        if top >= rows:
            return
        gradient = panel[: rows - top, : rounded_up(columns, LANES)]
        for subtract in range(2 if len(terms[2]) else 1):
            sparse, inputs, deltas = minus if subtract else plus
            scale, keep = -share if subtract else share, subtract == 1
            if sparse:
                compressed = compress(inputs[:, top : top + TALL].T)
                sparse_product(gradient, compressed, deltas, scale, keep)
            else:
                add_outer(gradient, inputs, top, deltas, scale, keep, room)
        for row in range(len(gradient)):
            move(arrays, (top + row) * columns, panel[row, :columns], rule)


def descend(arrays: Any, terms: Any, rule: Any) -> None:
    """`move` weights against the batch's mean of inputs.T @ deltas, less that of a second pair.

    The gradient is made and spent a panel at a time, so it never leaves the cache.
    """
    work = (terms[0].size + terms[2].size) * terms[1].shape[1]
    together(threads_for(work, 1), _descend, arrays, terms, rule)
