"""Annealed importance sampling of a binary RBM as one compiled loop. Threads share the chains."""

from typing import Any

import numpy as np
from numpy import float32, uint32

from crosswire.compute.backend import AnnealedRBM
from crosswire.compute.cpu.elementwise import sample
from crosswire.compute.cpu.jit import kernel
from crosswire.compute.cpu.matrices import block_for, padded, rounded_up
from crosswire.compute.cpu.scalars import ZERO, branch, sigmoid, softplus
from crosswire.compute.cpu.sparse import STRIP, in_strips, multiply_strips
from crosswire.compute.cpu.threads import claim, threads_for, together

_STEPS_AT_ONCE = 100  # Python notices Ctrl-C only between the kernel's calls


@kernel
def _anneal(
    machine: Any, chains: Any, heats: Any, steps_before: int, block: int, tally: Any
) -> None:
    up, down, hidden_bias, base, shift = machine
    sums = padded(block, rounded_up(max(len(base), len(hidden_bias)), STRIP))
    while True:
        first = claim(tally) * block
        if first >= len(chains[0]):
            return
        visible, keys, totals = (
            chains[0][first : first + block],
            chains[1][first:],
            chains[2][first:],
        )
        hidden = np.empty((len(visible), len(hidden_bias)), float32)
        for step in range(1, len(heats)):
            before, heat, stream = heats[step - 1], heats[step], 2 * (steps_before + step)
            multiply_strips(sums, visible, up)
            for chain in range(len(visible)):
                values, states, gain, pull = sums[chain], visible[chain], ZERO, ZERO
                for i in range(len(hidden_bias)):
                    value = values[i] + hidden_bias[i]
                    gain += softplus(heat * value) - softplus(before * value)
                    values[i] = sigmoid(heat * value)
                for i in range(len(shift)):
                    pull += states[i] * shift[i]
                totals[chain] += gain + (heat - before) * pull
                sample(hidden[chain], values, branch(keys[chain], uint32(stream)))
            multiply_strips(sums, hidden, down)
            for chain in range(len(visible)):
                values = sums[chain]
                for i in range(len(shift)):
                    values[i] = sigmoid(base[i] + heat * (values[i] + shift[i]))
                sample(visible[chain], values, branch(keys[chain], uint32(stream + 1)))


def anneal(machine: AnnealedRBM, visible: Any, keys: Any, heats: Any) -> Any:
    weights, *vectors = (np.array(each[0], float32) for each in machine)
    arrays = in_strips(weights), in_strips(weights.T), *vectors
    totals = np.zeros(visible.shape[1])
    chains = np.array(visible[0], float32, order="C"), np.array(keys[0]), totals
    threads = threads_for(machine.weights.size * len(totals), len(heats))
    for done in range(0, len(heats) - 1, _STEPS_AT_ONCE):
        some = np.array(heats[done : done + _STEPS_AT_ONCE + 1], float32)
        together(threads, _anneal, arrays, chains, some, done, block_for(len(totals), threads))
    return totals
