"""The models that the studies compare, each trained on a pairing."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import permutations

from crosswire.association.pairing import Pairing
from crosswire.compute.backend import Array, Backend
from crosswire.models.draws import Draws
from crosswire.models.feedforward import Task, fit
from crosswire.models.memory import Channel, Memory
from crosswire.models.network import Network
from crosswire.models.rbm import RBM
from crosswire.settings.memory import MemorySettings, NetworkSettings, TunedSettings

Recall = Callable[[Array, int, int], Array]  # (cue, source channel, target channel) -> output

SETTLING_STEPS = 20


def directions(pairing: Pairing) -> Iterator[tuple[int, ...]]:
    """Every (source, target) of two channels."""
    return permutations(range(len(pairing.senses)), 2)


def train_channels(pairing: Pairing, settings: MemorySettings, draws: Draws) -> list[Channel]:
    return [
        Channel.train(data, sense.kind == "speech", settings, draws.at("channel", sense.name))
        for sense, data in zip(pairing.senses, pairing.train, strict=True)
    ]


def paper_memory(
    pairing: Pairing,
    settings: MemorySettings,
    draws: Draws,
    channels: list[Channel] | None = None,
    start: RBM | None = None,
) -> tuple[Memory, Memory]:
    """The paper's memory, and the same RBMs without back-fitting, left to settle on an answer."""
    channels = channels or train_channels(pairing, settings, draws)
    tied = Memory.train(channels, pairing.train, settings, draws.at("top"), start)
    fitted = tied.backfit(pairing.train, pairing.valid, settings.backfit, draws.at("backfit"))
    return fitted, replace(tied, top_steps=SETTLING_STEPS)


def tuned_memory(pairing: Pairing, settings: TunedSettings, draws: Draws) -> Memory:
    channels = train_channels(pairing, settings, draws)
    tied = Memory.train(channels, pairing.train, settings, draws.at("top"))
    distortions = [sense.distortion(draws.backend) for sense in pairing.senses]
    return tied.tune(pairing.train, pairing.valid, distortions, settings, draws.at("backfit"))


def backprop(pairing: Pairing, settings: NetworkSettings, tuned: bool, draws: Draws) -> Recall:
    """A network for each direction: sigmoid with squared error, or ReLU with cross-entropy."""
    networks = {}
    for source, target in directions(pairing):
        given, wanted = pairing.splits[source], pairing.splits[target]
        widths = (given.train.shape[2], *settings.hidden, wanted.train.shape[2])
        here = draws.at(pairing.senses[source].name, "to", pairing.senses[target].name)
        network = Network.initial(here, widths, "relu" if tuned else "sigmoid", "sigmoid")
        # Starting from the mean picture keeps the first, large errors from saturating the units.
        mean = wanted.train.mean(1).clip(0.001, 0.999)
        network.layers[-1].bias[...] = draws.backend.xp.log(mean / (1 - mean))
        task = Task(
            "cross_entropy" if tuned else "half_squared",
            (given.train, wanted.train),
            (given.valid, wanted.valid),
            pairing.senses[source].distortion(draws.backend),
        )
        networks[source, target] = fit(network, task, settings, here)
    return lambda cue, source, target: networks[source, target](cue)


def nearest_neighbour(pairing: Pairing, backend: Backend) -> Recall:
    """The partner of the training example that is nearest to the cue."""

    def recall(cue: Array, source: int, target: int) -> Array:
        return backend.take(pairing.train[target], nearest(backend, cue, pairing.train[source]))

    return recall


def nearest(backend: Backend, rows: Array, others: Array) -> Array:
    """(S, rows): which of `others` is nearest to each row."""
    # The squared distances, less each row's own square, which changes no ranking.
    distances = backend.dense(-2 * rows, others.mT, (others**2).sum(-1))
    return backend.array(distances.argmin(-1), "int32")
