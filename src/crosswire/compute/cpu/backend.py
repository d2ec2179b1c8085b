"""The CPU back end. It uses one core: Snakemake spreads seeds and curricula over the others."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosswire.compute.backend import ACTIVATIONS, Activation, Array, Backend, Denoiser, Parameter
from crosswire.compute.cpu import autoencoder, layers

_NO_VELOCITY = np.empty(0, np.float32)


def _read_only(array: Array) -> Array:
    """One type for mapped and writable data, so that a kernel is compiled once."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


class CpuBackend(Backend):
    xp = np
    name = "cpu"
    description = "the CPU"

    def host(self, array: Array) -> NDArray[Any]:
        return np.array(array)

    def take(self, data: Array, rows: Array) -> Array:
        return data[np.arange(len(data))[:, None], rows]

    def dense(
        self,
        inputs: Array,
        weights: Array,
        bias: Array | None = None,
        activation: Activation = "linear",
    ) -> Array:
        sums = np.ascontiguousarray(inputs @ weights)
        bias = np.zeros((len(sums), sums.shape[2]), np.float32) if bias is None else bias
        layers.activate(sums, bias, ACTIVATIONS.index(activation))
        return sums

    def descend(
        self,
        weights: Parameter,
        inputs: Array,
        deltas: Array,
        rate: Array,
        *,
        minus: tuple[Array, Array] | None = None,
        input_bias: Parameter | None = None,
        output_bias: Parameter | None = None,
        momentum: float = 0.0,
        decay: float = 0.0,
    ) -> None:
        size = np.float32(inputs.shape[1])

        def move(parameter: Parameter, gradient: Array, decay: float) -> None:
            for seed in range(len(gradient)):
                v = _NO_VELOCITY if parameter.velocity is None else parameter.velocity[seed].ravel()
                layers.move(
                    parameter.value[seed].ravel(),
                    v,
                    gradient[seed].ravel(),
                    rate[seed] / size,
                    np.float32(momentum),
                    np.float32(decay) * size,
                )

        for bias, side in ((input_bias, 0), (output_bias, 1)):
            if bias is not None:
                values = (inputs, deltas)[side]
                move(bias, (values if minus is None else values - minus[side]).sum(1), 0.0)
        if minus is not None:
            inputs = np.concatenate([inputs, minus[0]], 1)
            deltas = np.concatenate([deltas, -minus[1]], 1)
        move(weights, inputs.mT @ deltas, decay)

    def uniform(self, keys: Array, units: int, stream: int = 0) -> Array:
        draws = np.empty((*keys.shape, units), np.float32)
        layers.fill_uniform(draws, np.ascontiguousarray(keys), stream)
        return draws

    def interpolate(self, images: Array, rows: Array, columns: Array) -> Array:
        flat = [self.array(axis).reshape(len(images), -1) for axis in (rows, columns)]
        return layers.interpolate(_read_only(self.array(images)), *flat).reshape(rows.shape)

    def denoising_epoch(
        self, layer: Denoiser, data: Array, order: Array, keys: Array, batch_size: int, rate: float
    ) -> Array:
        seeds, inputs, hidden = layer.encoder.shape
        scratch = autoencoder.workspace(inputs, hidden, min(batch_size, order.shape[1]))
        encoder = autoencoder.padded(inputs, hidden)
        decoder = encoder if layer.tied else autoencoder.padded(inputs, hidden)
        losses = np.empty(seeds)
        for seed in range(seeds):
            encoder[:, :hidden], decoder[:, :hidden] = layer.encoder[seed], layer.decoder[seed]
            losses[seed] = autoencoder.train_epoch(
                encoder,
                layer.encoder_bias[seed],
                decoder,
                layer.decoder_bias[seed],
                _read_only(data[seed % len(data)]),
                order[seed],
                keys[seed],
                np.float32(rate),
                np.float32(layer.corruption),
                layer.output == "linear",
                layer.loss == "squared",
                scratch,
            )
            layer.encoder[seed], layer.decoder[seed] = encoder[:, :hidden], decoder[:, :hidden]
        return losses
