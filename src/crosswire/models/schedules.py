"""The order in which a learner's parts take their epochs, and at which rates."""

from typing import Any, NamedTuple

from crosswire.settings.training import JOINT, TrainingSettings

WHOLE = -1  # the part that is the whole network, end to end


class Turn(NamedTuple):
    """One epoch of one part: a layer, or the whole. Both are counted from 0."""

    schedule: str
    part: int
    epoch: int
    rate: Any  # a number or, for the whole network, one for each seed


def phase_turns(settings: TrainingSettings, schedule: str, epochs: range, phase: int) -> list[Turn]:
    """The turns of phase number `phase`, which spans `epochs`.

    The layers go 1, 2, 3, 1, 2, 3... or 1, 1..., 2, 2..., 3, 3..., and fine-tuning follows.
    """

    def turns(part: int, span: range, rate: float) -> list[Turn]:
        fall = 1 / len(span) if settings.falling_rate and span else 0
        return [Turn(schedule, part, epoch, rate * (1 - fall * n)) for n, epoch in enumerate(span)]

    if schedule == JOINT:
        return turns(WHOLE, epochs, settings.learning_rate[0])
    rates = enumerate(settings.learning_rates)
    greedy = [turn for depth, rate in rates for turn in turns(depth, epochs, rate)]
    if schedule == "interleaved":
        greedy.sort(key=lambda turn: turn.epoch)
    tuning = range(phase * settings.fine_tune_epochs, (phase + 1) * settings.fine_tune_epochs)
    return greedy + turns(WHOLE, tuning, settings.fine_tuning[1])
