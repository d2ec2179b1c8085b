"""A stack of layers that learn one at a time or end to end, with a classifier on top for labels."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosswire.compute.backend import Array, Backend, Objective, Unit
from crosswire.compute.randomness import address_generator
from crosswire.models.autoencoder import Autoencoder, BoltzmannLayer
from crosswire.models.learner import OPTIMISER, Design, Epoch, Examples, Learner
from crosswire.models.loop import InPlace, State, prefixed
from crosswire.models.masked import Epochs, MaskedTraining
from crosswire.models.network import Layer, Network, softmax
from crosswire.models.optimisers import Adam, Momentum, Optimiser
from crosswire.models.schedules import WHOLE
from crosswire.models.stack import layer_weights, named
from crosswire.settings.training import JOINT


class Stack(Learner):
    """Each layer is fed the code of the one below."""

    def __init__(self, backend: Backend, design: Design) -> None:
        super().__init__(backend, design)
        settings = design.settings
        self.depth = len(settings.hidden)
        shapes = enumerate(pairwise([design.inputs, *settings.hidden]))
        self.layers = [self._layer(depth, shape) for depth, shape in shapes]
        self.top = [layer.decoder for layer in reversed(self.layers)]
        if design.classes:
            weights = self._draw("classifier", 0, (settings.hidden[-1], design.classes), 1)
            self.top = [Layer(weights, self._zeros(design.classes), "linear")]
        self.optimisers: dict[int, Optimiser] = {}
        if design.schedule != JOINT:
            for depth, layer in enumerate(self.layers):
                self.optimisers[depth] = self._optimiser(settings.optimiser, layer.network)
        if design.schedule == JOINT or settings.fine_tune_epochs:
            name = settings.optimiser if design.schedule == JOINT else settings.fine_tuning[0]
            self.optimisers[WHOLE] = self._optimiser(name, self._whole)
        self._name_arrays()
        self._looping: tuple[Examples, int, Epochs] | None = None

    def share_first_layer(self, other: "Stack") -> None:
        self.layers[0], self.optimisers[0] = other.layers[0], other.optimisers[0]
        self._name_arrays()

    def train(self, epoch: Epoch) -> Array:
        part, batch_size = epoch.turn.part, min(self.settings.batch_size, epoch.order.shape[1])
        for layer in self.layers[max(part, 0) :]:
            layer.forget_codes()
        if part != WHOLE:
            visits = self._entering(part, epoch.examples.rows), epoch.order, epoch.keys
            return self.layers[part].train(
                *visits, batch_size, epoch.turn.rate, self.optimisers[part]
            )
        # A GPU records a loop's steps, so it is kept for as long as the examples stay.
        kept = self._looping
        if kept is None or kept[0] is not epoch.examples or kept[1] != batch_size:
            epochs = self._end_to_end(epoch.examples).epochs(batch_size)
            kept = self._looping = epoch.examples, batch_size, epochs
        return kept[2](epoch.order, epoch.keys, epoch.turn.rate)

    def _end_to_end(self, examples: Examples) -> MaskedTraining:
        targets = examples.labels if self.design.classes else examples.rows
        learning = self._whole, self.design.corruptions, self._objective, self.optimisers[WHOLE]
        return MaskedTraining(*learning, examples.rows, targets)

    def encode(self, inputs: Array) -> Array:
        for layer in self.layers:
            inputs = layer.encode(inputs)
        return inputs

    def encode_masked(self, inputs: Array, rows: slice) -> Array:
        for depth, layer in enumerate(self.layers):
            inputs = layer.encode(inputs, self.scoring_keys(depth, rows))
        return inputs

    def decode(self, code: Array) -> Array:
        for layer in reversed(self.layers):
            code = layer.decode(code)
        return code

    def probabilities(self, inputs: Array) -> Array:
        return softmax(self.backend, Network(self.backend, self.top)(self.encode(inputs)))

    def loss(self, part: int, examples: Examples) -> NDArray[np.float64]:
        data = self._entering(max(part, 0), examples.rows)
        targets = examples.labels if self.design.classes else data

        def losses(rows: slice) -> Array:
            if part != WHOLE:
                return self.layers[part].loss(data[:, rows], self.scoring_keys(part, rows))
            code, top = self.encode_masked(data[:, rows], rows), Network(self.backend, self.top)
            return top.loss(code, targets[:, rows], self._objective)  # type: ignore[index]

        return self.mean_over(data, losses)

    def codes(self, inputs: Array) -> list[Array]:
        return [inputs := layer.encode(inputs) for layer in self.layers]

    def maps(self, inputs: Array) -> list[tuple[NDArray[Any], NDArray[Any]]]:
        return [(each.encoder, each.decoder) for each in layer_weights(self.learned())]

    def cost(self, part: int) -> float:
        layers = self.layers if part == WHOLE else [self.layers[part]]
        return sum(int(layer.weights.encoder.size) for layer in layers)

    def learned(self) -> State:
        lasting = {name: a for name, a in self.arrays.items() if not name.startswith(OPTIMISER)}
        return InPlace(self.backend, lasting).state()  # without first copying the optimisers'

    def restore(self, state: State) -> None:
        super().restore(state)
        for layer in self.layers:
            layer.forget_codes()

    @property
    def _whole(self) -> Network:
        return Network(self.backend, [*(layer.encoder for layer in self.layers), *self.top])

    @property
    def _objective(self) -> Objective:
        return "softmax" if self.design.classes else self.settings.loss

    def _entering(self, depth: int, split: Array) -> Array:
        for layer in self.layers[:depth]:
            split = layer.kept_code(split)
        return split

    def _layer(self, depth: int, shape: tuple[int, int]) -> Autoencoder:
        settings, unit = self.settings, self.settings.activation
        code: Unit = "linear" if settings.linear_code and depth == self.depth - 1 else unit
        if settings.init == "paired" and not self.design.blank:
            encoder = self._paired(depth, shape, (depth > 0, code != "linear"))
            decoder = encoder if settings.tied else encoder.copy()
        else:
            draw = partial(self._draw, depth=depth, shape=shape, gain=settings.init_gain)
            encoder = draw("encoder")
            decoder = encoder if settings.tied else draw("decoder")
        output: Unit = unit if depth else self.design.output
        layers = (
            Layer(encoder, self._zeros(shape[1]), code),
            Layer(decoder, self._zeros(shape[0]), output, transposed=True),
        )
        loss = settings.loss if output == "sigmoid" else "squared"
        kind = BoltzmannLayer if settings.layer == "rbm" else Autoencoder
        corruption = self.design.corruptions[depth]
        return kind(self.backend, layers, corruption, loss, settings.scale_unmasked)

    def _draw(self, role: str, depth: int, shape: tuple[int, int], gain: float) -> Array:
        """Weights uniform in +-gain * sqrt(6 / (inputs + outputs))."""
        if self.design.blank:
            return self._zeros(*shape)
        bound, draw = gain * np.sqrt(6 / sum(shape)), self.design.draw
        generators = (address_generator(seed, role, depth, *draw) for seed in self.design.seeds)
        return self.backend.array([each.uniform(-bound, bound, shape) for each in generators])

    def _paired(self, depth: int, shape: tuple[int, int], paired: tuple[bool, bool]) -> Array:
        """A random rotation between units that come in pairs of opposite sign, on either side.

        GELU and ReLU have f(x) - f(-x) = x, so the network starts out linear.
        """
        halves = [-(-size // (1 + pairs)) for size, pairs in zip(shape, paired, strict=True)]
        below, above = ([1, -1] if pairs else [1] for pairs in paired)
        signs, draws = np.outer(below, above), []
        for seed in self.design.seeds:
            generator = address_generator(seed, "paired", depth, *self.design.draw)
            tall = np.linalg.qr(generator.standard_normal(sorted(halves, reverse=True))).Q
            weights = np.kron(signs, tall if halves[0] >= halves[1] else tall.T)
            draws.append(self.settings.init_gain * weights[: shape[0], : shape[1]])
        return self.backend.array(draws)

    def _zeros(self, *shape: int) -> Array:
        return self.backend.xp.zeros((len(self.design.seeds), *shape), np.float32)

    def _optimiser(self, name: str, network: Network) -> Optimiser:
        decay, warmup = self.settings.weight_decay, self.settings.warmup_steps
        if name == "adam":
            return Adam(self.backend, network.values(), decay, warmup)
        momentum = self.settings.momentum if name == "momentum" else 0
        return Momentum(self.backend, network.values(), momentum, decay, warmup)

    def _name_arrays(self) -> None:
        self.arrays |= named([layer.weights for layer in self.layers])
        if self.design.classes:
            self.arrays |= {"classifier.weights": self.top[0][0], "classifier.bias": self.top[0][1]}
        for part, optimiser in self.optimisers.items():
            self.arrays |= prefixed(f"{OPTIMISER}{part + 1}", optimiser.arrays)


LEARNER = Stack
