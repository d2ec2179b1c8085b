"""Trains the paper's memory and the tuned one on any channels."""

from collections.abc import Sequence

import numpy as np

from crosswire.association.pairing import Splits
from crosswire.association.senses import Sense
from crosswire.data.rows import Rows
from crosswire.data.units import nearly_binary
from crosswire.models.draws import Draws
from crosswire.models.memory import Channel, Memory
from crosswire.models.rbm import rate_for_width
from crosswire.settings.memory import GeneralSettings

# Gaussian units have a noise of 1 each. Narrow rows are magnified, so as to be heard over it.
_LEAST_TOTAL_VARIANCE = 192


def train_channel(sense: Sense, rows: Rows, settings: GeneralSettings, draws: Draws) -> Channel:
    """With binary units if the rows are mostly near 0 or their maximum, and else Gaussian ones."""
    full = float(rows.max())
    gaussian = not (full > 0 and nearly_binary(rows / np.float32(full)))
    rate = rate_for_width(settings.gaussian_learning_rate, rows.shape[1])
    own = settings.model_copy(update={"gaussian_learning_rate": rate})
    data, here = draws.backend.array(rows)[None], draws.at("channel", sense.name)
    unit = min(1, rows.shape[1] / _LEAST_TOTAL_VARIANCE) ** 0.5 if gaussian else full
    return Channel.train(data, gaussian, own, here, unit)


def train_memories(
    senses: Sequence[Sense],
    channels: list[Channel],
    splits: Sequence[Splits],
    settings: GeneralSettings,
    draws: Draws,
    names: Sequence[str] = ("dla", "dla_tuned"),
) -> dict[str, Memory]:
    train, valid = [own.train for own in splits], [own.valid for own in splits]
    tied, memories = Memory.train(channels, train, settings, draws.at("top")), {}
    if "dla" in names:
        memories["dla"] = tied.backfit(train, valid, settings.backfit, draws.at("backfit"))
    if "dla_tuned" in names:
        distortions = [sense.distortion(draws.backend) for sense in senses]
        tuning = settings.model_copy(update={"backfit": settings.tuning})
        tuned = tied.tune(train, valid, distortions, tuning, draws.at("tuning"))
        memories["dla_tuned"] = tuned.match(
            train, distortions, settings.matching, draws.at("matching")
        )
    return memories
