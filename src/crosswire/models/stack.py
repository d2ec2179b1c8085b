"""Stacked denoising autoencoders: initial weights, codes and errors."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from crosswire.compute.backend import Activation, Array, Backend, Denoiser
from crosswire.compute.randomness import address_generator
from crosswire.errors import InputError
from crosswire.models.autoencoder import Autoencoder
from crosswire.settings.transfer import Metric, TrainingSettings

_ROWS_AT_ONCE = 4096


class Weights(NamedTuple):
    """A layer's parameters on the host, with or without a leading axis of seeds."""

    encoder: NDArray[np.float32]  # (inputs, hidden)
    encoder_bias: NDArray[np.float32]
    decoder: NDArray[np.float32]  # (inputs, hidden)
    decoder_bias: NDArray[np.float32]


def initial_weights(inputs: int, settings: TrainingSettings, seeds: Sequence[int]) -> list[Weights]:
    """Weights uniform in +-gain * sqrt(6 / (inputs + outputs)), and biases at zero."""

    def draw(depth: int, role: str, shape: tuple[int, int]) -> NDArray[np.float32]:
        bound = settings.init_gain * np.sqrt(6 / sum(shape))
        generators = (address_generator(seed, role, depth) for seed in seeds)
        return np.array([g.uniform(-bound, bound, shape) for g in generators], np.float32)

    layers = []
    for depth, shape in enumerate(pairwise([inputs, *settings.hidden])):
        encoder = draw(depth, "encoder", shape)
        decoder = encoder if settings.tied else draw(depth, "decoder", shape)
        below, above = (np.zeros((len(seeds), units), np.float32) for units in shape)
        layers.append(Weights(encoder, above, decoder, below))
    return layers


def first_output(settings: TrainingSettings, data: Array, whitened: bool = False) -> Activation:
    """Layer 1's output: a sigmoid cannot reach values outside [0, 1], so those need a line."""
    if settings.loss == "squared" and settings.output != "auto":
        return settings.output
    if not whitened and float(data.min()) >= 0 and float(data.max()) <= 1:
        return "sigmoid"
    if settings.loss == "cross_entropy":
        raise InputError("loss: cross_entropy needs unwhitened values in [0, 1]; use squared")
    return "linear"


class Stack:
    """Autoencoders, each fed the code of the one below. Arrays are (seeds or 1, samples, units)."""

    def __init__(self, layers: Sequence[Autoencoder], seeds: Sequence[int]) -> None:
        self.layers, self.seeds = list(layers), list(seeds)
        self.backend = layers[0].backend

    @classmethod
    def from_weights(
        cls,
        backend: Backend,
        weights: Sequence[Weights],
        settings: TrainingSettings,
        output: Activation,
        seeds: Sequence[int],
    ) -> Self:
        """A stack with its own copy of `weights`. `output` is layer 1's."""
        layers = []
        for depth, (values, corruption) in enumerate(
            zip(weights, settings.corruptions, strict=True)
        ):
            encoder, encoder_bias, decoder, decoder_bias = (backend.array(v).copy() for v in values)
            layer = Denoiser(
                encoder,
                encoder_bias,
                encoder if settings.tied else decoder,
                decoder_bias,
                corruption,
                "sigmoid" if depth else output,
                settings.loss,
            )
            layers.append(Autoencoder(backend, layer, settings.scale_unmasked))
        return cls(layers, seeds)

    def weights(self) -> list[Weights]:
        return [Weights(*map(self.backend.host, each.layer[:4])) for each in self.layers]

    def encode(self, inputs: Array, depth: int | None = None) -> Array:
        """The unmasked code of the top layer, or of the first `depth` layers."""
        for layer in self.layers[:depth]:
            inputs = layer.encode(inputs)
        return inputs

    def decode(self, code: Array, depth: int | None = None) -> Array:
        """The input that a code of the top layer, or of the first `depth` layers, stands for."""
        for layer in reversed(self.layers[:depth]):
            code = layer.decode(code)
        return code

    def errors(self, data: Array, metric: Metric) -> NDArray[np.float64]:
        """Each seed's mean error over the samples of `data`, summed over units."""
        if metric == "top_layer":
            return self.layer_loss(len(self.layers) - 1, self.encode(data, -1))
        total = self.backend.xp.zeros(len(self.seeds))
        for rows in _chunks(data):
            code = inputs = data[:, rows]
            for depth, layer in enumerate(self.layers):
                code = layer.encode(code, self._masks(depth, rows) if metric == "stack" else None)
            squares = self.backend.xp.square(self.decode(code) - inputs)
            total += squares.sum(-1).sum(-1, dtype=np.float64)
        return self.backend.host(total / data.shape[1])

    def layer_loss(self, depth: int, inputs: Array) -> NDArray[np.float64]:
        """Each seed's mean loss of one layer on that layer's `inputs`."""
        total = self.backend.xp.zeros(len(self.seeds))
        for rows in _chunks(inputs):
            losses = self.layers[depth].loss(inputs[:, rows], self._masks(depth, rows))
            total += losses.sum(-1, dtype=np.float64)
        return self.backend.host(total / inputs.shape[1])

    def _masks(self, depth: int, rows: slice) -> Array:
        """Every model of a seed is scored under the same masks, so that scores are paired."""
        keys = self.backend.keys(self.seeds, "score", depth)
        return self.backend.row_keys(keys, rows.stop, rows.start)


def _chunks(data: Array) -> Iterator[slice]:
    samples = data.shape[1]
    for start in range(0, samples, _ROWS_AT_ONCE):
        yield slice(start, min(start + _ROWS_AT_ONCE, samples))
