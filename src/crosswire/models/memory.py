"""An associative memory: a stack of RBMs for each channel, and one RBM over all their codes.

After Wang and Silver (2013), "Learning paired-associate images with an unsupervised deep learning
architecture". Data are lists with one (S, samples, units) array for each channel; in paired data,
samples at the same position belong together.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from crosswire.compute.backend import Array
from crosswire.models.draws import Draws
from crosswire.models.feedforward import Distortion, Task, fit
from crosswire.models.network import Layer, Network
from crosswire.models.rbm import RBM
from crosswire.settings.association import FitSettings, MemorySettings, TunedSettings


@dataclass
class Channel:
    """One sense's stack. Its RBMs see (inputs - centre) / spread."""

    rbms: list[RBM]
    centre: Array  # (S, 1, units)
    spread: Array  # (S, 1, 1)

    @classmethod
    def train(cls, data: Array, gaussian: bool, settings: MemorySettings, draws: Draws) -> Self:
        """Train layer by layer. A channel needs no pairs, so `data` may hold unpaired examples."""
        channel = cls([], draws.zeros(1, data.shape[2]), draws.zeros(1, 1) + 1)
        if gaussian:
            channel.centre = data.mean(1, keepdims=True)
            spread = (data - channel.centre).std((1, 2), keepdims=True)
            channel.spread = spread + (spread == 0)
        data = channel.standardise(data)
        for depth, units in enumerate(settings.hidden, 1):
            if channel.rbms:
                data = channel.rbms[-1].hidden(data)
            here, training = draws.at("layer", depth), settings.channel
            rbm = RBM.initial(here, data.shape[2], units, gaussian and depth == 1)
            if rbm.gaussian:
                rate = settings.gaussian_learning_rate
                training = training.model_copy(update={"learning_rate": rate})
            channel.rbms.append(rbm.fit(data, training, here))
        return channel

    @property
    def width(self) -> int:
        return int(self.rbms[-1].weights.shape[2])

    def standardise(self, inputs: Array) -> Array:
        return (inputs - self.centre) / self.spread

    def encode(self, inputs: Array) -> Array:
        signal = self.standardise(inputs)
        for rbm in self.rbms:
            signal = rbm.hidden(signal)
        return signal

    def generate(self, code: Array) -> Array:
        for rbm in reversed(self.rbms):
            code = rbm.visible(code)
        return code * self.spread + self.centre


@dataclass
class Memory:
    """The RBMs keep the generative weights; `paths` hold the recognition weights, untied from them.

    A channel's path leads from its standardised input, through its layers and the top layer, to a
    guess at the other channels' codes.
    """

    channels: list[Channel]
    top: RBM
    paths: list[Network]
    top_steps: int = 0  # mean-field rounds through the top RBM that refine the guess
    channel_steps: int = 0  # rounds up and down the recalled channel that clean its output

    @classmethod
    def train(
        cls,
        channels: list[Channel],
        paired: Sequence[Array],
        settings: MemorySettings,
        draws: Draws,
    ) -> Self:
        """Join trained channels by contrastive divergence. The paths start tied to the RBMs."""
        visible = sum(channel.width for channel in channels)
        memory = cls(channels, RBM.initial(draws, visible, settings.top_units), [])
        memory.top.fit(memory._codes(paired), settings.top, draws)
        memory.paths = [memory._tied_path(source) for source in range(len(channels))]
        return memory

    def backfit(
        self, paired: Sequence[Array], valid: Sequence[Array], settings: FitSettings, draws: Draws
    ) -> Self:
        """The paper's fine-tuning: each channel alone learns to evoke the whole pair's top state.

        Only the recognition weights into the top layer move.
        """
        codes = [self._codes(data) for data in (paired, valid)]
        states = [self.top.hidden(code) for code in codes]
        paths = []
        for source in range(len(self.channels)):
            own = self._units(source)
            train, held_out = (
                (code[..., own].copy(), state) for code, state in zip(codes, states, strict=True)
            )
            *lower, into_top, out_of_top = self._tied_path(source).layers
            task = Task("cross_entropy", train, held_out)
            fitted = fit(Network(draws.backend, [into_top]), task, settings, draws.at(source))
            paths.append(Network(draws.backend, [*lower, *fitted.layers, out_of_top]))
        return replace(self, paths=paths)

    def tune(
        self,
        paired: Sequence[Array],
        valid: Sequence[Array],
        distortions: Sequence[Distortion],
        settings: TunedSettings,
        draws: Draws,
    ) -> Self:
        """Fit each whole path, on distorted inputs, to the other channels' codes."""
        codes = [self._codes(data) for data in (paired, valid)]
        paths = []
        for source, channel in enumerate(self.channels):
            train, held_out = (
                (channel.standardise(data[source]), self._without(source, code))
                for data, code in zip((paired, valid), codes, strict=True)
            )
            distort = _on_standardised(distortions[source], channel)
            task = Task("cross_entropy", train, held_out, distort)
            paths.append(fit(self._tied_path(source), task, settings.backfit, draws.at(source)))
        return replace(
            self, paths=paths, top_steps=settings.top_steps, channel_steps=settings.channel_steps
        )

    def recall(self, cue: Array, source: int, target: int) -> Array:
        """What channel `target` produces when only channel `source` is given an input."""
        own, channel = self._units(source), self.channels[target]
        guess = self.paths[source](self.channels[source].standardise(cue))
        known = self.channels[source].encode(cue)
        codes = self.top.backend.xp.concatenate(
            [guess[..., : own.start], known, guess[..., own.start :]], -1
        )
        for _ in range(self.top_steps):
            codes = self.top.visible(self.top.hidden(codes))
            codes[..., own] = known
        output = channel.generate(codes[..., self._units(target)].copy())
        for _ in range(self.channel_steps):
            output = channel.generate(channel.encode(output))
        return output

    def _units(self, channel: int) -> slice:
        """Where a channel's code lies among the top RBM's visible units."""
        edges = np.cumsum([0, *(each.width for each in self.channels)]).tolist()
        return slice(*edges[channel : channel + 2])

    def _without(self, channel: int, values: Array) -> Array:
        """`values`, whose last axis is the top RBM's visible units, less one channel's."""
        own, backend = self._units(channel), self.top.backend
        parts = [values[..., : own.start], values[..., own.stop :]]
        return backend.array(backend.xp.concatenate(parts, -1))

    def _codes(self, paired: Sequence[Array]) -> Array:
        codes = [channel.encode(data) for channel, data in zip(self.channels, paired, strict=True)]
        return self.top.backend.xp.concatenate(codes, -1)

    def _tied_path(self, source: int) -> Network:
        top = self.top
        layers = [(rbm.weights, rbm.hidden_bias) for rbm in self.channels[source].rbms] + [
            (top.weights[:, self._units(source)], top.hidden_bias),
            (self._without(source, top.weights.mT), self._without(source, top.visible_bias)),
        ]
        return Network(top.backend, [Layer(w.copy(), b.copy(), "sigmoid") for w, b in layers])


def _on_standardised(distort: Distortion, channel: Channel) -> Distortion:
    return lambda inputs, keys, strength: channel.standardise(
        distort(inputs * channel.spread + channel.centre, keys, strength)
    )
