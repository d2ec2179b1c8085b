"""The classifier that tells which channel a cue belongs to, where the channels sense alike."""

from dataclasses import replace

import numpy as np

from crosswire.association.judge import Classifier
from crosswire.association.pairing import Pairing
from crosswire.models.draws import Draws
from crosswire.settings.memory import NetworkSettings

_SETTINGS = NetworkSettings(hidden=(200,), epochs=100, learning_rate=0.05, distortion=1)


def train_router(pairing: Pairing, draws: Draws) -> Classifier | None:
    """For a block's first repeat. It learns only which channel each example came through."""
    if len({sense.kind for sense in pairing.senses}) > 1:
        return None
    rows = [data[0] for data in pairing.train]
    channels = np.repeat(np.arange(len(rows)), len(rows[0]))
    first = replace(draws, seeds=draws.seeds[:1], address=("router",))
    pooled = draws.backend.xp.concatenate(rows)
    return Classifier.train(pooled, channels, pairing.senses[0], _SETTINGS, first)
