"""Independent component analysis by minibatch descent over rotations.

The objective is FastICA's (Hyvärinen 1999): make each component's mean log cosh differ from a
Gaussian's. FastICA reads every row at each step and needs a hundred steps or more on patches.
Steps with momentum on a tenth of the rows get as far in a fraction of the time.
"""

from typing import Any

import numpy as np

from crosswire.progress import Progress

STEPS = 400
_ROWS_PER_COMPONENT = 10
_FEWEST_ROWS = 4096
_MOMENTUM = 0.9
_ANGLE = 0.2  # radians by which a step turns the average component, until it is annealed


def independent_rotation(white: Any, xp: Any) -> Any:
    """The orthogonal matrix R for which the columns of `white @ R` are most independent.

    `white` is float32 (samples, components), with zero mean and unit covariance, on `xp`'s device.
    """
    count, width = white.shape
    batch = min(count, max(_FEWEST_ROWS, _ROWS_PER_COMPONENT * width))
    generator = np.random.default_rng(0)
    turn = xp.asarray(np.linalg.qr(generator.standard_normal((width, width)))[0], np.float32)
    identity = xp.eye(width, dtype=np.float32)
    velocity, peakedness = xp.zeros_like(turn), xp.zeros_like(turn[0])
    progress = Progress("Finding independent components", STEPS)
    for step in range(STEPS):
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
        angle = _ANGLE * min(1, 2 * (1 - step / STEPS))
        half = direction * (0.5 * angle / xp.sqrt(xp.square(direction).sum() / width + 1e-20))
        turn = turn @ xp.linalg.solve(identity - half, identity + half)  # Cayley: a rotation
        progress.advance()
    # One Newton-Schulz step removes the rounding that the products have gathered.
    turn = turn.astype(np.float64)
    return 1.5 * turn - 0.5 * turn @ (turn.T @ turn)
