"""The order in which a stack's layers take their epochs."""

from collections.abc import Sequence
from typing import NamedTuple

from crosswire.transfer.plan import Course, last_phase, total_epochs


class Turn(NamedTuple):
    """One epoch of one layer. Both are counted from 0."""

    schedule: str
    depth: int
    epoch: int


def phase_turns(schedule: str, layers: int, epochs: range) -> list[Turn]:
    """A phase's turns: layers 1, 2, 3, 1, 2, 3... or 1, 1..., 2, 2..., 3, 3..."""
    turns = [Turn(schedule, depth, epoch) for epoch in epochs for depth in range(layers)]
    return sorted(turns) if schedule == "layerwise" else turns


def segment_turns(course: Course, schedules: Sequence[str], layers: int) -> list[Turn]:
    """The turns of a course's last segment under all `schedules`, with layer 1's only once.

    Layer-wise upper layers wait for layer 1 to finish, so they take the whole phase's epochs here.
    """
    epochs = range(total_epochs(course[:-1]), total_epochs(course))
    if "interleaved" in schedules:
        turns = phase_turns("interleaved", layers, epochs)
    else:
        turns = phase_turns("layerwise", 1, epochs)
    if "layerwise" in schedules:
        phase = phase_turns("layerwise", layers, last_phase(course))
        turns += [turn for turn in phase if turn.depth > 0]
    return turns
