"""Trains a network for each channel, so that partners point the same way and others do not."""

from collections.abc import Sequence

import numpy as np

from crosswire.compute.backend import Array, Backend, Batch
from crosswire.models.draws import Draws
from crosswire.models.feedforward import Distortion
from crosswire.models.loop import InPlace, prefixed
from crosswire.models.network import Network, softmax
from crosswire.models.optimisers import Adam
from crosswire.settings.memory import MatchSettings

_SHARPNESS = np.float32(10)  # of the softmax over cosines


def unit(vectors: Array) -> Array:
    return vectors / _lengths(vectors)


def match(
    networks: Sequence[Network],
    paired: Sequence[Array],
    distortions: Sequence[Distortion],
    settings: MatchSettings,
    draws: Draws,
) -> None:
    """Each example learns to pick its partner out of its batch, in the next channel round."""
    backend, count = draws.backend, len(networks)
    optimisers = [Adam(backend, network.values()) for network in networks]
    inputs = [data.copy() for data in paired]
    links = [(first, (first + 1) % count) for first in range(count if count > 2 else 1)]

    def step(batch: Batch) -> None:
        given = [backend.take(data, batch.rows) for data in inputs]
        outputs = [network(each) for network, each in zip(networks, given, strict=True)]
        ways, same = list(map(unit, outputs)), batch.rows[:, :, None] == batch.rows[:, None]
        pulls: list[Array] = [0] * count
        for first, second in links:
            slopes = _slopes(backend, ways[first], ways[second], same)
            pulls[first] = pulls[first] + backend.dense(slopes, ways[second])
            pulls[second] = pulls[second] + backend.dense(slopes.mT, ways[first])
        for own, (way, pull, output) in enumerate(zip(ways, pulls, outputs, strict=True)):
            delta = (pull - way * (pull * way).sum(-1, keepdims=True)) / _lengths(output)
            # A squared error from this target has that gradient.
            target = output - delta
            networks[own].step(given[own], target, "half_squared", [], optimisers[own], batch.rate)

    run_epoch = backend.loop(step, settings.batch_size)

    def take(epoch: int) -> None:
        now = draws.at("epoch", epoch)
        for own, distort in enumerate(distortions if settings.distortion else ()):
            inputs[own][...] = distort(paired[own], now.at(own).keys(), settings.distortion)
        rate = settings.learning_rate * (1 - epoch / settings.epochs)
        run_epoch(now.order(inputs[0].shape[1]), now.keys(), rate)

    state: dict[str, Array] = {}
    for own, (network, optimiser) in enumerate(zip(networks, optimisers, strict=True)):
        state |= prefixed(str(own), network.values() | optimiser.arrays)
    draws.loop.run(draws.label, InPlace(backend, state), range(settings.epochs), take)
    draws.require_finite(networks[0].layers[-1].weights, settings.learning_rate)


def _slopes(backend: Backend, first: Array, second: Array, same: Array) -> Array:
    """Of the cross-entropies of picking either way, with respect to the cosines."""
    scores = _SHARPNESS * backend.dense(first, second.mT)
    chances = softmax(backend, scores) + softmax(backend, scores.mT).mT
    return _SHARPNESS * (chances - 2 * same.astype(np.float32))


def _lengths(vectors: Array) -> Array:
    return ((vectors * vectors).sum(-1, keepdims=True) + np.float32(1e-12)) ** 0.5
