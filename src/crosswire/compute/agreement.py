"""A small step of every kind of kernel, so that a faulty one or its driver cannot produce a table.

Running this module takes the steps on the CPU, which compiles and caches the CPU's kernels.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosswire.compute.backend import (
    ACTIVATIONS,
    Activation,
    AnnealedRBM,
    Array,
    Backend,
    Backpropagation,
    Batch,
    Denoiser,
    Descent,
    FusedLayer,
    Loss,
    Moments,
    Parameter,
)
from crosswire.errors import InputError

TOLERANCE = 1e-4

Results = dict[str, Array]
Check = Callable[[Backend], Results]

_SEEDS = 2
_OUTPUTS: list[tuple[Activation, Loss]] = [
    ("linear", "squared"),
    ("sigmoid", "squared"),
    ("sigmoid", "cross_entropy"),
]
# (inputs, hidden) at which a GPU adds up a code between blocks, between warps, and within a warp.
_LAYERS = [(131, 67), (37, 21), (13, 67)]


def _drawing(backend: Backend) -> Callable[..., Array]:
    """A source of arrays that are the same on every back end."""
    generator = np.random.default_rng(0)

    def draw(*shape: int, low: float = -0.2, high: float = 0.2) -> Array:
        return backend.array(generator.uniform(low, high, shape))

    return draw


def _epoch_inputs(backend: Backend, samples: int) -> tuple[Array, Array]:
    generator = np.random.default_rng(0)
    order = backend.array([generator.permutation(samples) for _ in range(_SEEDS)], np.int32)
    return order, backend.keys(range(_SEEDS), "agreement")


def _fused_epoch(
    backend: Backend, inputs: int, hidden: int, output: Activation, loss: Loss, tied: bool
) -> Results:
    draw, samples = _drawing(backend), 14
    shapes = [(inputs, hidden), (hidden,), (inputs, hidden), (inputs,)]
    encoder, encoder_bias, decoder, decoder_bias = (draw(_SEEDS, *shape) for shape in shapes)
    layer = Denoiser(
        encoder, encoder_bias, encoder if tied else decoder, decoder_bias, 0.3, output, loss
    )
    data = draw(1, samples, inputs, low=0, high=1)
    # Steps are large enough to show a fault, and too small to magnify rounding.
    rate = 0.03 if output == "linear" else 0.2
    losses = backend.denoising_epoch(layer, data, *_epoch_inputs(backend, samples), 9, rate)
    if losses is None:  # this card takes plain steps instead
        return {}
    weights = dict(zip(Denoiser._fields[:4], layer[:4], strict=True))
    return weights | {"loss": losses / (samples * inputs)}


def _dense(backend: Backend, width: int, transposed: bool) -> Results:
    draw, rows = _drawing(backend), 37
    inputs, weights = draw(1, rows, width, low=0, high=1), draw(_SEEDS, width, width)
    layer = (inputs, weights.mT if transposed else weights, draw(_SEEDS, width))
    keys = backend.row_keys(backend.keys(range(_SEEDS), "agreement"), rows)
    chances, sample = backend.dense_sample(*layer, keys)
    results: Results = {name: backend.dense(*layer, name) for name in ACTIVATIONS}
    results["gelu"], results["slopes"] = backend.dense_gelu(*layer)
    # Rounding may flip a draw, so each back end's sample is held to its own chances.
    return results | {"chances": chances, "sample": sample - backend.sample(chances, keys)}


def _descend(backend: Backend, width: int) -> Results:
    draw = _drawing(backend)
    shapes = {"weights": (width, width), "input_bias": (width,), "output_bias": (width,)}
    moved = {
        name: Parameter(draw(_SEEDS, *shape), draw(_SEEDS, *shape))
        for name, shape in shapes.items()
    }
    inputs, deltas, minus_inputs, minus_deltas = (
        draw(_SEEDS, 37, width, low=-1, high=1) for _ in range(4)
    )
    backend.descend(
        inputs=inputs,
        deltas=deltas,
        rate=draw(_SEEDS, low=0.5, high=1),
        minus=(minus_inputs, minus_deltas),
        momentum=0.5,
        decay=0.01,
        **moved,
    )
    return {name: backend.xp.stack(each.arrays) for name, each in moved.items()}


def _descend_adam(backend: Backend) -> Results:
    draw, width = _drawing(backend), 67
    shapes = {"weights": (width, width), "input_bias": (width,), "output_bias": (width,)}
    moved = {
        name: Moments(*(draw(_SEEDS, *shape, low=low) for low in (-0.2, -0.2, 0.01)))
        for name, shape in shapes.items()
    }
    inputs, deltas, *minus = (draw(_SEEDS, 37, width, low=-1, high=1) for _ in range(4))
    backend.descend_adam(
        inputs=inputs,
        deltas=deltas,
        rate=draw(_SEEDS, low=0.5, high=1),
        steps=backend.array([1, 300]),
        minus=(minus[0], minus[1]),
        decay=0.1,
        **moved,
    )
    return {name: backend.xp.stack([*each]) for name, each in moved.items()}


def _replayed_steps(backend: Backend) -> Results:
    draw, samples, inputs, hidden = _drawing(backend), 14, 37, 21
    data, weights = draw(1, samples, inputs, low=0, high=1), Parameter(draw(_SEEDS, inputs, hidden))

    def step(batch: Batch) -> None:
        visible = backend.mask(backend.take(data, batch.rows), batch.keys, 0.3)
        backend.descend(weights, visible, backend.dense(visible, weights.value), batch.rate)

    run_epoch = backend.loop(step, 9)
    for _ in range(3):  # a GPU runs the steps, then records them, then replays them
        run_epoch(*_epoch_inputs(backend, samples), 0.1)
    return {"weights": weights.value}


def _replayed_adam(backend: Backend) -> Results:
    """A recording must count its steps on the device, and move a bias on its own too."""
    draw, samples, inputs, hidden = _drawing(backend), 14, 37, 21
    data, steps = draw(1, samples, inputs, low=0, high=1), backend.array(np.zeros(_SEEDS))
    weights, bias = (
        Moments(*(draw(_SEEDS, rows, hidden, low=low) for low in (-0.2, -0.2, 0.01)))
        for rows in (inputs, 1)
    )

    def step(batch: Batch) -> None:
        steps[...] += 1
        visible = backend.take(data, batch.rows)
        deltas, _ = backend.dense_gelu(visible, weights.value, bias.value[:, 0])
        backend.descend_adam(weights, visible, deltas, batch.rate, steps, decay=0.1)
        ones = backend.xp.ones((*deltas.shape[:2], 1), np.float32)
        backend.descend_adam(bias, ones, deltas, batch.rate, steps)

    run_epoch = backend.loop(step, 9)
    for _ in range(3):
        run_epoch(*_epoch_inputs(backend, samples), 0.02)
    return {"weights": backend.xp.stack([*weights]), "bias": backend.xp.stack([*bias])}


def _interpolate(backend: Backend) -> Results:
    draw = _drawing(backend)
    pictures = draw(1, 31, 301, low=0, high=1)
    return {"values": backend.interpolate(pictures, draw(1, 9, high=40), draw(1, 9, high=310))}


def _checks(backend: Backend) -> Iterator[tuple[str, Check, Backend]]:
    """Each check's name, the check, and the form of `backend` that takes it."""
    for (inputs, hidden), (output, loss), tied in product(_LAYERS, _OUTPUTS, (False, True)):
        epoch = partial(
            _fused_epoch, inputs=inputs, hidden=hidden, output=output, loss=loss, tied=tied
        )
        yield f"an epoch with {output} output and {loss} loss", epoch, backend
    for width in (67, 68):  # lines of whole fours of floats have kernels of their own
        for tiled, transposed in product(backend.tilings("dense"), (False, True)):
            yield "a layer's output", partial(_dense, width=width, transposed=transposed), tiled
        for tiled in backend.tilings("descend"):
            yield "a step of descent", partial(_descend, width=width), tiled
    yield "a step of Adam", _descend_adam, backend
    yield "replayed steps", _replayed_steps, backend
    yield "replayed steps of Adam", _replayed_adam, backend
    yield "interpolation", _interpolate, backend


def differences(backend: Backend, reference: Backend) -> Iterator[tuple[str, float]]:
    """What each result of each check is, and its largest difference between the back ends."""
    for label, check, tested in _checks(backend):
        expected = check(reference)
        for name, values in check(tested).items():
            gaps: NDArray[Any] = np.abs(tested.host(values) - reference.host(expected[name]))
            yield f"{name} in {label}", float(gaps.max())


def require_agreement(backend: Backend, reference: Backend) -> None:
    for name, difference in differences(backend, reference):
        if not difference <= TOLERANCE:
            raise InputError(
                f"{backend.description} disagrees with {reference.description} on a small check "
                f"({name} differs by {difference:.2g}), so its results cannot be trusted. "
                "Update the driver and CuPy, or set device: cpu."
            )


def _compile_the_rest(backend: Backend) -> None:
    """No GPU has these kernels, so no check runs them."""
    draw = _drawing(backend)
    layer = FusedLayer([draw(_SEEDS, 3, 3)], [draw(_SEEDS, 3)], "linear", False, 0)
    descent, data = Descent(draw(_SEEDS), False, 0, 0, 0), draw(1, 2, 3)
    task = Backpropagation([layer], descent, "squared", data, data, np.zeros(_SEEDS))
    if loop := backend.fused_loop(task, 2):
        loop(*_epoch_inputs(backend, 2), 0.1)
    machine = AnnealedRBM(draw(1, 3, 3), draw(1, 3), draw(1, 3), draw(1, 3))
    backend.fused_annealing(machine, data, backend.row_keys(backend.keys([0]), 2), np.arange(2))


if __name__ == "__main__":
    from crosswire.compute import select

    require_agreement(select("cpu"), select("cpu"))
    _compile_the_rest(select("cpu"))
