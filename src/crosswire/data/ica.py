"""Independent component analysis by minibatch descent over rotations.

The objective is FastICA's (Hyvärinen 1999): make each component's mean log cosh differ from a
Gaussian's. FastICA reads every row at each step and needs a hundred steps or more on patches.
Steps with momentum on a tenth of the rows get as far in a fraction of the time.
"""

from typing import Any

import numpy as np

from crosswire.progress import Progress

MOST_STEPS = 500
_REVIEW_STEPS = 25
_ENOUGH_GAIN = 1.01  # in non-Gaussianity, from one review to the next
_ANNEAL_STEPS = 50
_ROWS_PER_COMPONENT = 10
_FEWEST_ROWS = 2560
_MOMENTUM = 0.9
_ANGLE = 0.2  # radians by which a step turns the average component, until it is annealed
_WIDEST = 0.6  # well within the range from which a matrix can be straightened


def independent_rotation(white: Any, xp: Any) -> Any:
    """The orthogonal matrix R for which the columns of `white @ R` are most independent.

    `white` is float32 (samples, components), with zero mean and unit covariance, on `xp`'s device.
    """
    count, width = white.shape
    batch = min(count, max(_FEWEST_ROWS, _ROWS_PER_COMPONENT * width))
    generator = np.random.default_rng(0)
    turn = xp.asarray(np.linalg.qr(generator.standard_normal((width, width)))[0], np.float32)
    probe = turn[0].copy()
    velocity, peakedness = xp.zeros_like(turn), xp.zeros_like(turn[0])
    progress = Progress("Finding independent components", MOST_STEPS)
    step, end, before, now = 0, MOST_STEPS, 0.0, 0.0
    while step < end:
        if not (place := step % (count // batch)):
            order = xp.asarray(generator.permutation(count))
        sources = white[order[place * batch : (place + 1) * batch]] @ turn
        scores = xp.tanh(sources)
        moments = sources.T @ scores / batch
        # Positive for a component more peaked than a Gaussian, whose log cosh should then fall.
        slopes = 1 - xp.einsum("ij,ij->j", scores, scores) / batch
        peakedness = _MOMENTUM * peakedness + slopes - moments.diagonal()
        moments *= xp.sign(peakedness)
        downhill = moments.T - moments
        velocity = _MOMENTUM * velocity + downhill
        direction = _MOMENTUM * velocity + downhill
        angle = _ANGLE * min(1, (end - step) / _ANNEAL_STEPS)
        turn += turn @ _scaled(direction, angle, probe, xp)
        turn = _straightened(turn)
        progress.advance()
        step, now = step + 1, now + xp.abs(peakedness).sum()
        if not step % _REVIEW_STEPS:
            if now < _ENOUGH_GAIN * before:
                end = min(end, step + _ANNEAL_STEPS)
            before, now = now, 0.0
    return _straightened(turn.astype(np.float64))


def _scaled(direction: Any, angle: float, probe: Any, xp: Any) -> Any:
    """`direction` as a turn of `angle` on average, but of no more than _WIDEST in any plane."""
    unit = direction / xp.sqrt(xp.square(direction).sum() / len(direction) + 1e-20)
    for _ in range(12):  # the power method
        probe = unit @ (probe / (xp.linalg.norm(probe) + 1e-20))
    return unit * (angle / xp.maximum(1, xp.linalg.norm(probe) * angle / _WIDEST))


def _straightened(turn: Any) -> Any:
    """One Newton-Schulz step toward the nearest orthogonal matrix."""
    return 1.5 * turn - 0.5 * (turn @ (turn.T @ turn))
