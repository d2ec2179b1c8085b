"""The CPU back end. It uses one core: Snakemake spreads seeds and curricula over the others."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosswire.compute.backend import (
    ACTIVATIONS,
    Activation,
    Array,
    Backend,
    Denoiser,
    Moments,
    Parameter,
    product_shape,
)
from crosswire.compute.cpu import autoencoder, elementwise, layers

# Skipping zeros needs an index of the input, which should stay in cache.
_MOST_SPARSE_ROWS = 1024
# In larger batches, BLAS gains more by packing its operands than that costs.
_MOST_UNPACKED_ROWS = 128
_FEWEST_SPARSE_UNITS = 128


def _blas_makes_the_gradient(inputs: tuple[Array, ...], units: int) -> bool:
    rows = len(inputs[0])
    may_skip = rows <= _MOST_SPARSE_ROWS and units >= _FEWEST_SPARSE_UNITS
    return rows > _MOST_UNPACKED_ROWS and not (may_skip and any(map(layers.is_sparse, inputs)))


def _blas_makes_the_epoch(inputs: int, hidden: int, batch_size: int) -> bool:
    """Plain steps also pass over the activations, which only large products make up for."""
    return batch_size > _MOST_UNPACKED_ROWS and min(inputs, 1024) * hidden * batch_size >= 2**28


def _velocity(parameter: Parameter, seed: int) -> Array:
    velocity = parameter.velocity
    return np.empty(0, np.float32) if velocity is None else velocity[seed].ravel()


class CpuBackend(Backend):
    xp = np
    name = "cpu"
    description = "the CPU"
    working_bytes = 4 << 20  # they should stay in the cache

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
        sums = np.empty(product_shape(inputs, weights), np.float32)
        transposed = weights.strides[1] < weights.strides[2]
        for seed, own_sums in enumerate(sums):
            left, right = inputs[seed % len(inputs)], weights[seed % len(weights)]
            if len(left) <= _MOST_SPARSE_ROWS and layers.is_sparse(left := self._operand(left)):
                stored = self._operand(right.T if transposed else right)
                layers.sparse_product(own_sums, left, stored, transposed)
            else:
                np.matmul(left, right, out=own_sums)
        bias = np.zeros((len(sums), sums.shape[2]), np.float32) if bias is None else bias
        elementwise.activate(sums, bias, ACTIVATIONS.index(activation))
        return sums

    def dense_gelu(self, inputs: Array, weights: Array, bias: Array) -> tuple[Array, Array]:
        sums = self.dense(inputs, weights, bias)
        slopes = np.empty_like(sums)
        elementwise.apply_gelu(sums.ravel(), slopes.ravel())
        return sums, slopes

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
        inertia, shrinkage = np.float32(momentum), np.float32(decay)
        terms = (inputs, deltas, *(minus or (inputs[:, :0], deltas[:, :0])))
        for seed, value in enumerate(weights.value):
            own = tuple(self._operand(term[seed % len(term)]) for term in terms)
            velocity, descent = _velocity(weights, seed), (rate[seed], inertia, shrinkage)
            samples = np.float32(len(own[0]))
            if _blas_makes_the_gradient(own[::2], value.shape[1]):
                gradient = own[0].T @ (own[1] / samples)
                if minus:
                    gradient -= own[2].T @ (own[3] / samples)
                layers.move(value.ravel(), velocity, gradient.ravel(), *descent)
            else:
                layers.move_weights(value, velocity, own, *descent)
            for bias, plus, less in zip((input_bias, output_bias), own[:2], own[2:], strict=True):
                if bias is not None:
                    state = bias.value[seed], _velocity(bias, seed)
                    gradient = (plus.sum(0) - less.sum(0)) / samples
                    layers.move(*state, gradient, rate[seed], inertia, np.float32(0))

    def descend_adam(
        self,
        weights: Moments,
        inputs: Array,
        deltas: Array,
        rate: Array,
        steps: Array,
        *,
        minus: tuple[Array, Array] | None = None,
        input_bias: Moments | None = None,
        output_bias: Moments | None = None,
        decay: float = 0.0,
    ) -> None:
        share = np.float32(1 / deltas.shape[1])

        def move(moments: Moments, seed: int, gradient: Array, decay: float) -> None:
            arrays = (array[seed].ravel() for array in moments)
            elementwise.apply_adam(*arrays, gradient.ravel(), rate[seed], steps[seed], decay)

        for seed in range(len(weights.value)):
            own = [term[seed % len(term)] for term in (inputs, deltas, *(minus or ()))]
            gradient = own[0].T @ (own[1] * share)
            if minus:
                gradient -= own[2].T @ (own[3] * share)
            move(weights, seed, gradient, float(decay))
            for side, bias in enumerate((input_bias, output_bias)):
                if bias is not None:
                    terms = own[side] - own[side + 2] if minus else own[side]
                    move(bias, seed, terms.sum(0) * share, 0.0)

    def uniform(self, keys: Array, units: int, stream: int = 0) -> Array:
        draws = np.empty((*keys.shape, units), np.float32)
        elementwise.fill_uniform(draws, np.ascontiguousarray(keys), stream)
        return draws

    def interpolate(self, images: Array, rows: Array, columns: Array) -> Array:
        flat = [self.array(axis).reshape(len(images), -1) for axis in (rows, columns)]
        return elementwise.interpolate(self._operand(images), *flat).reshape(rows.shape)

    def denoising_epoch(
        self, layer: Denoiser, data: Array, order: Array, keys: Array, batch_size: int, rate: float
    ) -> Array | None:
        seeds, inputs, hidden = layer.encoder.shape
        if _blas_makes_the_epoch(inputs, hidden, batch_size):
            return None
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
                self._operand(data[seed % len(data)]),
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

    def _operand(self, array: Array) -> Array:
        """One type for mapped and writable arrays, so that a kernel is compiled once."""
        view = self.array(array).view()
        view.flags.writeable = False
        return view
