"""A layer's output and its update, for the steps that no fused kernel takes.

Arrays have a leading axis of seeds, or of 1. Each seed has an equal run of tasks.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import float32, uint32

from crosswire.compute.cpu.elementwise import activate, addresses, move, sample
from crosswire.compute.cpu.jit import helper, inlined, kernel
from crosswire.compute.cpu.matrices import (
    FEWEST_ACROSS_LANES,
    TALL,
    add_outer,
    add_rows,
    block_for,
    borrowed,
    copy,
    multiply,
    padded,
    padded_samples,
    room_to_multiply,
    room_to_sum,
    rounded_up,
)
from crosswire.compute.cpu.scalars import ONE, ZERO, branch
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


@inlined
def _own(array: Any, seed: int) -> Any:
    return borrowed(array[seed % len(array)])


@kernel
def _apply(results: Any, inputs: Any, layer: Any, draws: Any, block: int, tally: Any) -> None:
    (outputs, samples), (keys, stream) = results, draws
    all_weights, biases, activation, transposed = layer
    (seeds, rows, units), width = outputs.shape, inputs.shape[2]
    sums, slopes = padded_samples(block, rounded_up(units, STRIP)), np.empty(units, float32)
    entering, room = padded_samples(block, width), room_to_multiply(block, width)
    strip, few = room_for_a_strip(), rows < FEWEST_ACROSS_LANES
    blocks, task = -(-rows // block), claim(tally)
    for seed in range(seeds):
        weights, bias = _own(all_weights, seed), _own(biases, seed)
        sparse = units >= _FEWEST_SPARSE_UNITS and is_sparse(_own(inputs, seed))
        while task < (seed + 1) * blocks:
            first = task % blocks * block
            some = _own(inputs, seed)[first : first + block]
            if sparse:
                multiply_sparse(sums, some, weights, transposed, strip)
            else:
                for row in range(len(some)):
                    copy(entering[row], some[row])
                multiply(sums, entering, len(some), weights, transposed, few, room)
            for row in range(len(some)):
                activate(sums[row], slopes, bias, activation)
                copy(_own(outputs, seed)[first + row], sums[row, :units])
                if samples.size:
                    key = branch(keys[seed % len(keys), first + row], uint32(stream))
                    sample(_own(samples, seed)[first + row], sums[row], key)
            task = claim(tally)


def apply(results: Any, inputs: Any, layer: Any, draws: Any) -> None:
    """Fill a layer's outputs, and a sample of them unless that array is empty."""
    threads = threads_for(results[0].size * inputs.shape[2], 1)
    together(threads, _apply, results, inputs, layer, draws, block_for(inputs.shape[1], threads))


@helper
def _term(inputs: Any, deltas: Any) -> tuple[bool, Any, Any]:
    """Whether to skip the inputs' zeros, the inputs, and the deltas padded to whole strips."""
    may_skip = len(inputs) <= _MOST_SPARSE_SAMPLES and deltas.shape[1] >= _FEWEST_SPARSE_UNITS
    wide = padded(len(deltas), rounded_up(deltas.shape[1], STRIP))
    for row in range(len(deltas)):
        copy(wide[row], deltas[row])
    return may_skip and is_sparse(inputs), inputs, wide


@kernel
def _descend(moved: Any, terms: Any, rule: Any, seeds: int, tally: Any) -> None:
    (rates, steps, momentum, decay), share = rule, ONE / float32(terms[0].shape[1])
    rows, columns = terms[0].shape[2], terms[1].shape[2]
    panel, room = padded(min(rows, TALL), rounded_up(columns, STRIP)), room_to_sum()
    panels, task = -(-rows // TALL), claim(tally)
    for seed in range(seeds):
        if task >= (seed + 1) * panels:
            continue
        own = rates[seed], steps[seed], momentum
        plus = _term(_own(terms[0], seed), _own(terms[1], seed))
        minus = _term(_own(terms[2], seed), _own(terms[3], seed))
        while task < (seed + 1) * panels:
            top = task % panels * TALL
            gradient, whole = panel[: rows - top], rounded_up(columns, LANES)
            for subtract in range(2 if terms[2].size else 1):
                sparse, inputs, deltas = minus if subtract else plus
                scale, keep = -share if subtract else share, subtract == 1
                if sparse:
                    compressed = compress(inputs[:, top : top + TALL].T)
                    sparse_product(gradient, compressed, deltas, scale, keep)
                else:
                    add_outer(gradient, whole, inputs, top, deltas, scale, keep, room)
            for row in range(len(gradient)):
                offset = (seed * rows + top + row) * columns
                move(moved[0], offset, panel[row, :columns], (*own, decay))
            for side in range(2):
                if top == 0 and moved[1 + side][0]:  # the first panel's task has the biases
                    slopes = np.zeros(terms[side].shape[2], float32)
                    add_rows(slopes, _own(terms[side], seed), share)
                    add_rows(slopes, _own(terms[2 + side], seed), -share)
                    move(moved[1 + side], seed * len(slopes), slopes, (*own, ZERO))
            task = claim(tally)


def descend(moved: Sequence[Sequence[Any]], terms: Any, rule: Any) -> None:
    """`Backend.descend`, for the weights and two biases that are `moved` with their moments.

    The gradient is made and spent a panel at a time, so it never leaves the cache.
    """
    weights, widths = moved[0][0], tuple(term.shape[2] for term in terms)
    if widths != 2 * weights.shape[1:]:  # the kernel checks no bounds
        raise ValueError(f"signals {widths} wide do not suit weights of {weights.shape}")
    threads = threads_for(weights.size * (terms[0].shape[1] + terms[2].shape[1]), 1)
    together(threads, _descend, tuple(map(addresses, moved)), terms, rule, len(weights))
