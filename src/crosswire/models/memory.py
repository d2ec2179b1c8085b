"""An associative memory: a stack of RBMs for each channel, and one RBM over all their codes.

After Wang and Silver (2013), "Learning paired-associate images with an unsupervised deep learning
architecture". Data are lists with one (S, samples, units) array for each channel; in paired data,
samples at the same position belong together.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from crosswire.compute.backend import Array
from crosswire.models.draws import Draws
from crosswire.models.feedforward import Distortion, Task, fit
from crosswire.models.matching import match, unit
from crosswire.models.network import Layer, Network
from crosswire.models.rbm import RBM
from crosswire.settings.memory import FitSettings, MatchSettings, MemorySettings, TunedSettings

_COMPLETING_ROUNDS = 10
_SUREST = np.float32(1e-6)


@dataclass
class Channel:
    """One sense's stack. Its RBMs see (inputs - centre) / spread."""

    rbms: list[RBM]
    centre: Array  # (S, 1, units)
    spread: Array  # (S, 1, 1)

    @classmethod
    def train(
        cls, data: Array, gaussian: bool, settings: MemorySettings, draws: Draws, unit: float = 1
    ) -> Self:
        """Train layer by layer. A channel needs no pairs, so `data` may hold unpaired examples.

        `unit` is what a unit's 1 stands for: a value if it is binary, else a share of the spread.
        """
        channel = cls([], draws.zeros(1, data.shape[2]), draws.zeros(1, 1) + np.float32(unit))
        if gaussian:
            channel.centre = data.mean(1, keepdims=True)
            spread = (data - channel.centre).std((1, 2), keepdims=True)
            channel.spread = (spread + (spread == 0)) * np.float32(unit)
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

    def complete(self, partial: Array, guess: Array | None = None) -> Array:
        """`partial` with each NaN filled in, by rounds up and down that begin from `guess`."""
        xp = self.rbms[0].backend.xp
        hidden = xp.isnan(partial)
        whole = xp.where(hidden, self.centre if guess is None else guess, partial)
        for _ in range(_COMPLETING_ROUNDS if hidden.any() else 0):
            whole = xp.where(hidden, self.generate(self.encode(whole)), partial)
        return whole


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
    matchers: list[Network] = field(default_factory=list)  # by channel, if `match` made them

    @classmethod
    def train(
        cls,
        channels: list[Channel],
        paired: Sequence[Array],
        settings: MemorySettings,
        draws: Draws,
        start: RBM | None = None,
    ) -> Self:
        """Join trained channels by contrastive divergence. The paths start tied to the RBMs.

        `start` is the top RBM of a memory of the first channels, which now takes on the rest.
        """
        visible = sum(channel.width for channel in channels)
        memory = cls(channels, RBM.initial(draws, visible, settings.top_units), [])
        if start:
            known, top = start.weights.shape[1], memory.top
            top.weights[:, :known], top.visible_bias[:, :known] = start.weights, start.visible_bias
            top.hidden_bias[...] = start.hidden_bias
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

    def match(
        self,
        paired: Sequence[Array],
        distortions: Sequence[Distortion],
        settings: MatchSettings,
        draws: Draws,
    ) -> Self:
        """Give each channel a copy of its layers that is fitted to tell partners from others."""
        matchers, inputs, standard = [], [], []
        for source, (channel, data) in enumerate(zip(self.channels, paired, strict=True)):
            weights = draws.at(source).weights(channel.width, settings.units, channel.width**-0.5)
            bias = -draws.backend.dense(channel.encode(data), weights).mean(1)
            layers = [*self._tied_path(source).layers[:-2], Layer(weights, bias, "linear")]
            matchers.append(Network(draws.backend, layers))
            inputs.append(channel.standardise(data))
            standard.append(_on_standardised(distortions[source], channel))
        match(matchers, inputs, standard, settings, draws)
        return replace(self, matchers=matchers)

    def signature(self, data: Array, channel: int, usual: Array) -> Array:
        """Unit vectors, whose products across channels rank partners.

        Without matchers they are the top layer's states, less their mean over the `usual` rows.
        """
        standardise = self.channels[channel].standardise
        if self.matchers:
            return unit(self.matchers[channel](standardise(data)))
        to_top = Network(self.top.backend, self.paths[channel].layers[:-1])
        return unit(to_top(standardise(data)) - to_top(standardise(usual)).mean(1, keepdims=True))

    def recall(self, cue: Array, source: int, target: int) -> Array:
        """What channel `target` produces when only channel `source` is given an input."""
        return self.recall_from({source: cue}, target)

    def recall_from(self, cues: Mapping[int, Array], target: int) -> Array:
        """From any of the other channels. Their guesses are averaged as log odds."""
        xp, channel, guesses = self.top.backend.xp, self.channels[target], []
        known = {source: self.channels[source].encode(cue) for source, cue in cues.items()}
        for source, cue in cues.items():
            guess = self.paths[source](self.channels[source].standardise(cue))
            start = self._units(source).start
            guesses.append(
                xp.concatenate([guess[..., :start], known[source], guess[..., start:]], -1)
            )
        codes = guesses[0]
        if len(guesses) > 1:
            codes = 1 / (1 + xp.exp(-sum(_logits(xp, each) for each in guesses) / len(guesses)))
        for _ in range(self.top_steps):
            for source, code in known.items():
                codes[..., self._units(source)] = code
            codes = self.top.visible(self.top.hidden(codes))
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


def _logits(xp: Any, chances: Array) -> Array:
    return xp.log((chances + _SUREST) / (1 - chances + _SUREST))


def _on_standardised(distort: Distortion, channel: Channel) -> Distortion:
    return lambda inputs, keys, strength: channel.standardise(
        distort(inputs * channel.spread + channel.centre, keys, strength)
    )
