"""One small step of every primitive, so that a faulty kernel or driver cannot produce a table.

Running this module takes the step on the CPU, which compiles and caches the CPU's kernels.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosswire.compute.backend import Backend, Batch, Denoiser, Parameter
from crosswire.errors import InputError

TOLERANCE = 1e-4


def exercise(backend: Backend) -> dict[str, NDArray[Any]]:
    """Named results from fixed inputs, in shapes that divide nothing evenly."""
    generator = np.random.default_rng(0)
    seeds, samples, inputs, hidden, batch_size = 2, 31, 301, 135, 9

    def draw(*shape: int, low: float = -0.2, high: float = 0.2) -> Any:
        return backend.array(generator.uniform(low, high, shape))

    data = draw(1, samples, inputs, low=0, high=1)
    order = backend.array([generator.permutation(samples) for _ in range(seeds)], np.int32)
    keys = backend.keys(range(seeds), "agreement")
    shapes = [(inputs, hidden), (hidden,), (inputs, hidden), (inputs,)]
    encoder, encoder_bias, decoder, decoder_bias = (draw(seeds, *shape) for shape in shapes)

    layer = Denoiser(encoder, encoder_bias, decoder, decoder_bias, 0.3, "sigmoid", "squared")
    backend.denoising_epoch(layer, data, order, keys, batch_size, 0.1)

    weights = Parameter(encoder, backend.xp.zeros_like(encoder))

    def step(batch: Batch) -> None:
        visible = backend.mask(backend.take(data, batch.rows), batch.keys, 0.3)
        code = backend.dense(visible, encoder, encoder_bias, "sigmoid")
        recalled = backend.dense(code, decoder.mT, decoder_bias, "relu")
        backend.descend(
            weights,
            recalled,
            code,
            batch.rate,
            minus=(visible, code),
            input_bias=Parameter(decoder_bias),
            momentum=0.5,
            decay=0.01,
        )

    run_epoch = backend.loop(step, batch_size)
    for _ in range(3):  # a GPU runs the steps, then records them, then replays them
        run_epoch(order, keys, 0.01)
    warped = backend.interpolate(data, draw(1, 9, high=40), draw(1, 9, high=310))
    few = backend.row_keys(keys, 1)
    _, sample = backend.dense_sample(data[:, :1], encoder, encoder_bias, few)
    results = {"encoder": encoder, "decoder": decoder, "bias": decoder_bias}
    results |= {"warp": warped, "sample": sample}
    return {name: backend.host(values) for name, values in results.items()}


def require_agreement(backend: Backend, reference: Backend) -> None:
    found, expected = exercise(backend), exercise(reference)
    for name, values in expected.items():
        difference = np.abs(found[name] - values).max()
        if not difference <= TOLERANCE:
            raise InputError(
                f"{backend.description} disagrees with {reference.description} on a small check "
                f"({name} differs by {difference:.2g}), so its results cannot be trusted. "
                "Update the driver and CuPy, or set device: cpu."
            )


if __name__ == "__main__":
    from crosswire.compute import select

    exercise(select("cpu"))
